apiVersion: v1
kind: Namespace
metadata:
  name: foregate
  labels:
    pod-security.kubernetes.io/enforce: restricted
