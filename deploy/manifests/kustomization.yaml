apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: gputally
resources:
  - namespace.yaml
  - gputally.yaml
# No image is published: push your own, and name it here.
# images:
#   - name: gputally
#     newName: registry.example.com/gputally
