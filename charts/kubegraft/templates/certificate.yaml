{{- $name := include "kubegraft.name" . }}
{{- if include "kubegraft.issuedSecret" . }}
# The replicas fill it. It is here so that it goes with the release.
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "kubegraft.issuedSecret" . }}
  namespace: {{ .Release.Namespace | quote }}
  # No version: a replica that brings the Secret back owns its labels, and Helm 4 could then not change them.
  labels:
    {{- omit (include "kubegraft.labels" . | fromYaml) "app.kubernetes.io/version" "helm.sh/chart" | toYaml | nindent 4 }}
{{- end }}
{{- if .Values.certManager.enabled }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "kubegraft.metadata" . | nindent 2 }}
spec:
  secretName: {{ include "kubegraft.tlsSecret" . }}
  commonName: {{ $name }}
  dnsNames: [{{ $name }}.{{ .Release.Namespace }}.svc]
  privateKey: {algorithm: ECDSA, rotationPolicy: Always}
  issuerRef:
    {{- .Values.certManager.issuerRef | default (dict "kind" "Issuer" "name" $name) | toYaml | nindent 4 }}
{{- if not .Values.certManager.issuerRef }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "kubegraft.metadata" . | nindent 2 }}
spec:
  selfSigned: {}
{{- end }}
{{- end }}
