# For kernels before 5.8, which have no CAP_PERFMON, and runtimes whose seccomp profile refuses
# perf_event_open. It also brings the node's filesystems and its NICs' own counters into reach.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
patches:
  - target:
      kind: DaemonSet
    patch: |
      - op: replace
        path: /spec/template/spec/containers/0/securityContext
        value: {privileged: true, runAsUser: 0, readOnlyRootFilesystem: true}
      - op: add
        path: /spec/template/spec/hostNetwork
        value: true
      - op: add
        path: /spec/template/spec/dnsPolicy
        value: ClusterFirstWithHostNet
      # The clusters of old kernels do not know this field.
      - op: remove
        path: /spec/template/spec/containers/0/volumeMounts/0/recursiveReadOnly
      - op: remove
        path: /spec/template/spec/containers/0/volumeMounts/1/recursiveReadOnly
      - op: remove
        path: /spec/template/spec/containers/0/volumeMounts/2/recursiveReadOnly
  # No policy covers a pod in the node's network.
  - patch: |
      $patch: delete
      apiVersion: networking.k8s.io/v1
      kind: NetworkPolicy
      metadata:
        name: countertop
