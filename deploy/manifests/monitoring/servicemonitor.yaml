# Generated from the Helm chart by `make generate`. Do not edit.
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: gputally
  namespace: "gputally"
  labels:
    app.kubernetes.io/instance: gputally
    app.kubernetes.io/name: gputally
    app.kubernetes.io/version: 0.1.0
spec:
  jobLabel: app.kubernetes.io/name
  namespaceSelector:
    matchNames: ["gputally"]
  selector:
    matchLabels:
      app.kubernetes.io/name: "gputally"
      app.kubernetes.io/instance: "gputally"
  endpoints:
    - port: http
      scheme: http
      interval: 15s
      scrapeTimeout: 10s
      honorLabels: true
      relabelings:
        # The namespace label must always be a workload's, never the exporter's.
        - action: labeldrop
          regex: namespace
