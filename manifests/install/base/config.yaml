# The same format as .kube-headroom.yaml.
admission:
  mode: enforce
