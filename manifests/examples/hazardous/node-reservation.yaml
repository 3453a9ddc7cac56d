# Twice the pods, and nothing more reserved for the system that runs them.
# expect: node-reservation-missing
apiVersion: machineconfiguration.openshift.io/v1
kind: KubeletConfig
metadata:
  name: dense-workers
spec:
  machineConfigPoolSelector:
    matchLabels:
      pools.operator.machineconfiguration.openshift.io/worker: ""
  kubeletConfig:
    maxPods: 500
