apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - foregate.yaml
images:
  # Put the image that you pushed in newName.
  - name: foregate
    newName: foregate
