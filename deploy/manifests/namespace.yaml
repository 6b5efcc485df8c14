apiVersion: v1
kind: Namespace
metadata:
  name: gputally
  labels:
    pod-security.kubernetes.io/enforce: restricted
