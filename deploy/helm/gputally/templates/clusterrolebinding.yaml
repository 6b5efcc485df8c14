{{- if .Values.rbac.create }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "gputally.fullname" . }}
  labels:
    {{- include "gputally.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ include "gputally.fullname" . }}
subjects:
  - kind: ServiceAccount
    name: {{ include "gputally.serviceAccountName" . }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
