image:
  # Where you pushed the image of `make image`.
  repository: localhost/countertop
  # The chart's version of Countertop, unless set.
  tag: ""
  # Such as [{name: my-registry}].
  pullSecrets: []

# minimal: CAP_PERFMON and CAP_BPF.
# sys-admin: CAP_SYS_ADMIN too, for nodes whose perf_event_paranoid is above 2, as Ubuntu's is.
# privileged: for kernels before 5.8, and for every file system and the NICs' own counters. It shares
# the node's network.
privileges: minimal

interval: 5
rotate: 60s
# The bound of the recordings on each node, or of the spool for S3.
keep: 1G
hostPath: /var/lib/countertop
# More flags for collect.
extraArgs: []

s3:
  # s3://BUCKET/PREFIX. Segments then leave the node as they close.
  url: ""
  # A Secret with AWS_ variables. With IRSA or Pod Identity, bind a role to the ServiceAccount.
  secret: ""
  # Variables that are not secret, such as {AWS_REGION: eu-west-1}.
  env: {}

serviceAccount:
  annotations: {}

# Samples call stacks. The pod then sees the node's processes, and may read their memory.
stacks:
  enabled: false

# A second container, which serves the derived metrics and the findings on port 9471.
metrics:
  enabled: false
  resources:
    requests: {cpu: 10m, memory: 64Mi}
    limits: {cpu: "1", memory: 256Mi}

# "[::]" in an IPv6-only cluster.
listenAddress: 0.0.0.0

# For the Prometheus operator.
podMonitor:
  enabled: false
  interval: 30s
  labels: {}

# The ports ask for no password. This lets only these peers reach them. "auto" is true for
# every pod but the privileged one, which no policy covers.
networkPolicy:
  enabled: auto
  from:
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: monitoring

# Under disk or pid pressure, the kubelet admits only critical pods.
priorityClassName: system-node-critical
nodeSelector:
  kubernetes.io/os: linux
tolerations:
  - operator: Exists
resources:
  requests: {cpu: 10m, memory: 64Mi}
  limits: {cpu: "1", memory: 256Mi}
