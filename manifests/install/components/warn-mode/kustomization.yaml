# Turns denials into warnings, except in namespaces that the configuration gives a mode of their own.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: Deployment, name: kube-headroom}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --mode=warn}
