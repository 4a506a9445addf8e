{{- range .Values.extraArgs }}
{{- with regexFind "^--(secure-port|read-only-port|dry-run|service|own-namespace|webhook-configuration)(=|$)" . }}
{{- fail (printf "extraArgs: with %s the Pods would be out of the API server's reach; remove it (the ports are ports.https and ports.metrics)" (trimSuffix "=" .)) }}
{{- end }}
{{- end }}
{{- if eq (int .Values.ports.https) (int .Values.ports.metrics) }}
{{- fail "ports.https and ports.metrics must differ" }}
{{- end }}
{{- $abac := eq .Values.authorization.mode "ABAC" -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "kubegraft.metadata" . | nindent 2 }}
  annotations:
    # An upgrade that changes this is tried in one Pod first.
    kubegraft.io/settings: {{ list .Chart.Version (omit .Values "policies" "replicaCount" "autoscaling" "webhook" "installCheck") | toJson | sha256sum | trunc 16 | quote }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicaCount }}
  {{- end }}
  # Time for every node to route to a new Pod before an old one goes.
  minReadySeconds: 2
  strategy:
    {{- if and .Values.hostNetwork (gt (int (ternary .Values.autoscaling.minReplicas .Values.replicaCount .Values.autoscaling.enabled)) 1) }}
    # A node has room for one replica's ports, and there may be no spare node.
    rollingUpdate: {maxSurge: 1, maxUnavailable: 1}
    {{- else }}
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
    {{- end }}
  selector:
    matchLabels:
      {{- include "kubegraft.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "kubegraft.selectorLabels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- include "kubegraft.podSettings" . | nindent 6 }}
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      terminationGracePeriodSeconds: 45
      topologySpreadConstraints:
        {{- with .Values.topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        # With a constraint on zones too, the scheduler would not spread over nodes that have no zone.
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "kubegraft.selectorLabels" $ | nindent 14 }}
        {{- end }}
      containers:
        - name: kubegraft
          {{- include "kubegraft.containerSettings" . | nindent 10 }}
          args:
            - serve
            - --address=0.0.0.0
            - --secure-port={{ .Values.ports.https }}
            - --read-only-port={{ .Values.ports.metrics }}
            - --shutdown-delay-duration=5s
            {{- include "kubegraft.clusterFlags" . | nindent 12 }}
            - --service-account={{ include "kubegraft.name" . }}
            - --annotate={{ ne (toString .Values.annotate) "false" }}
            - --tls-secret={{ include "kubegraft.tlsSecret" . }}
            {{- if include "kubegraft.issuesCertificate" . }}
            - --certificate-lifetime={{ .Values.tls.lifetime }}
            {{- else }}
            - --issue-certificate=false
            {{- end }}
            {{- range .Values.excludeNamespaces }}
            - --exclude-namespace={{ . }}
            {{- end }}
            {{- include "kubegraft.guardFlags" . | nindent 12 }}
            {{- with .Values.authorization }}
            {{- /* Set in so many words, AlwaysAllow would also grant every SubjectAccessReview. */}}
            {{- if ne .mode "AlwaysAllow" }}
            - --authorization-mode={{ .mode }}
            - --authorization-enforcement={{ .enforcement }}
            {{- range .exemptUsers }}
            - {{ include "kubegraft.argument" (print "--exempt-user=" .) }}
            {{- end }}
            {{- if $.Values.scan.schedule }}
            - --exempt-user=system:serviceaccount:{{ $.Release.Namespace }}:{{ include "kubegraft.scanName" $ }}
            {{- end }}
            {{- range .exemptGroups }}
            - {{ include "kubegraft.argument" (print "--exempt-group=" .) }}
            {{- end }}
            {{- end }}
            {{- end }}
            {{- range .Values.controlPlane.users }}
            - {{ include "kubegraft.argument" (print "--control-plane-user=" .) }}
            {{- end }}
            {{- range .Values.controlPlane.groups }}
            - {{ include "kubegraft.argument" (print "--control-plane-group=" .) }}
            {{- end }}
            {{- if $abac }}
            - --authorization-policy-file=/etc/kubegraft/abac.jsonl
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ toJson . }}
            {{- end }}
          env:
            - name: KUBEGRAFT_POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: KUBEGRAFT_POD_UID
              valueFrom: {fieldRef: {fieldPath: metadata.uid}}
            # For `kubegraft decisions`, through `kubectl exec` and `kubectl port-forward`.
            - {name: KUBEGRAFT_DECISIONS_SOCKET, value: /tmp/decisions.sock}
            {{- /* On the host's network, other Pods share the loopback. */}}
            {{- if not .Values.hostNetwork }}
            - name: KUBEGRAFT_DECISIONS_PORT
              value: {{ without (list 8444 8445 8446) (int .Values.ports.https) (int .Values.ports.metrics) | first | quote }}
            {{- end }}
          ports:
            - {name: https, containerPort: {{ .Values.ports.https }}}
            - {name: metrics, containerPort: {{ .Values.ports.metrics }}}
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            {{- if $abac }}
            - {name: abac, mountPath: /etc/kubegraft, readOnly: true}
            {{- end }}
      volumes:
        - name: tmp
          emptyDir: {medium: Memory, sizeLimit: 16Mi}
        {{- if $abac }}
        - name: abac
          configMap: {name: {{ include "kubegraft.abacConfigMap" . }}}
        {{- end }}
