# The ports name the node's programs and every namespace's pods, and ask for no password. The
# kubelet's probes pass any policy.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: countertop
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: countertop
  policyTypes: [Ingress]
  ingress:
    - from:
        # Change this to where your Prometheus runs.
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring
      ports: [{port: 9470}, {port: 9471}]
