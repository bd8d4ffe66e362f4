# Sends each segment to S3. The Secret countertop-s3 holds S3_URL and any AWS_ variables.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
patches:
  - target:
      kind: DaemonSet
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/envFrom
        value: [{secretRef: {name: countertop-s3}}]
      - op: test
        path: /spec/template/spec/containers/0/args/5
        value: --outcsv=/recordings
      - op: replace
        path: /spec/template/spec/containers/0/args/5
        value: --outcsv=$(S3_URL)
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --spool=/recordings
