# Lets the webhook see JVM options that come from a ConfigMap. It can then read every ConfigMap in the cluster.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: Deployment, name: kube-headroom}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --read-configmaps}
  - target: {kind: ClusterRole, name: kube-headroom}
    patch: |
      - op: add
        path: /rules/-
        value: {apiGroups: [""], resources: [configmaps], verbs: [list, watch]}
