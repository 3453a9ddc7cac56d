apiVersion: v1
kind: Namespace
metadata:
  name: kube-headroom
  labels:
    pod-security.kubernetes.io/enforce: restricted
