# kubectl apply -k k8s. The image is named in base/kustomization.yaml; docs/kubernetes.md has more.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - base
