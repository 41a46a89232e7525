apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: covfarm # workers-keda.yaml has it in a URL too
images:
  - name: covfarm
    newName: registry.example.com/covfarm # where you pushed the Containerfile's image
    newTag: "1"
resources:
  - namespace.yaml
  - build-volume.yaml
  - coordinator.yaml
  - workers-keda.yaml # without KEDA: workers-job.yaml
  - nightly.yaml
