{{- $isPrivileged := eq .Values.privileges "privileged" }}
{{- if and $isPrivileged (eq (toString .Values.networkPolicy.enabled) "true") }}
{{- fail "No NetworkPolicy covers the privileged pod, which shares the node's network. Use privileges=sys-admin, or the node's firewall" }}
{{- end }}
{{- if and .Values.networkPolicy.enabled (not $isPrivileged) }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "countertop.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "countertop.labels" . | nindent 6 }}
  policyTypes: [Ingress]
  {{- /* A rule with no peers would let everyone in. */}}
  {{- with .Values.networkPolicy.from }}
  ingress:
    - from: {{ toJson . }}
      ports: [{port: 9470}, {port: 9471}]
  {{- end }}
{{- end }}
