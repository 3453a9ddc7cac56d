# cert-manager issues the certificate and sets caBundle.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
  - certificates.yaml
components:
  - ../../components/mounted-certificate
patches:
  - target: {kind: ValidatingWebhookConfiguration, name: kube-headroom}
    patch: |
      - op: add
        path: /metadata/annotations
        value: {cert-manager.io/inject-ca-from: kube-headroom/kube-headroom-serving}
