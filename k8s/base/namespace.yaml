apiVersion: v1
kind: Namespace
metadata:
  name: countertop
  labels:
    # The other levels forbid hostPath. They would accept the DaemonSet, and then make no pod.
    pod-security.kubernetes.io/enforce: privileged
    pod-security.kubernetes.io/warn: privileged
