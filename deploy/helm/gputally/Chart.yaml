apiVersion: v2
name: gputally
description: Who holds every GPU, whether it computes, what the idle ones cost, and why jobs wait.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
keywords: [gpu, prometheus, exporter, dcgm, volcano, kueue]
annotations:
  artifacthub.io/license: Apache-2.0
