apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: countertop
resources:
  - namespace.yaml
  - serviceaccount.yaml
  - resourcequota.yaml
  - networkpolicy.yaml
  - daemonset.yaml
images:
  # Change newName to where you pushed the image of `make image`.
  - name: countertop
    newName: localhost/countertop
    newTag: 0.1.0
