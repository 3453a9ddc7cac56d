# OpenShift's service CA issues the certificate and sets caBundle.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
components:
  - ../../components/mounted-certificate
patches:
  - target: {kind: Service, name: kube-headroom}
    patch: |
      - op: add
        path: /metadata/annotations
        value: {service.beta.openshift.io/serving-cert-secret-name: kube-headroom-serving}
  - target: {kind: ValidatingWebhookConfiguration, name: kube-headroom}
    patch: |
      - op: add
        path: /metadata/annotations
        value: {service.beta.openshift.io/inject-cabundle: "true"}
