# Refuses workloads and node settings while the webhook cannot answer. Add it once the webhook is running.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - patch: |
      apiVersion: admissionregistration.k8s.io/v1
      kind: ValidatingWebhookConfiguration
      metadata:
        name: kube-headroom
      webhooks:
        - {name: workloads.kube-headroom.internal, failurePolicy: Fail}
        - {name: cluster.kube-headroom.internal, failurePolicy: Fail}
