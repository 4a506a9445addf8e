groups:
  - name: kubegraft
    rules:
      - alert: KubegraftDown
        expr: absent(kubegraft_certificate_expiry_timestamp_seconds)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No kubegraft replica is up.
          description: >-
            Writes that a policy or the authorization mode is about are being refused. Bring the Pods back, or
            delete both webhook configurations to turn kubegraft off.
      - alert: KubegraftCallsFailing
        expr: >-
          sum(rate(apiserver_admission_webhook_rejection_count{name=~".*\\.kubegraft\\.io",
          name!="probe.kubegraft.io", error_type="calling_webhook_error"}[5m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The API server cannot call kubegraft.
          description: Run `helm test`, and check the network from the control plane to port 8443 of the Pods.
      - alert: KubegraftPolicyFailing
        expr: sum by (kind, policy) (rate(kubegraft_policy_outcomes_total{outcome=~"failed|ignored"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.policy }} keeps failing."
          description: "`kubectl describe` on the policy shows the reason in its Events."
      - alert: KubegraftPolicyInvalid
        expr: max(kubegraft_invalid_policies) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A stored policy does not load.
          description: "`kubectl get kubegraft -o wide` shows which, and why."
      - alert: KubegraftReloadFailing
        expr: max by (source) (kubegraft_reload_failing) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.source }} files do not load."
          description: The last good ones are in use, but a new Pod would not start. The log names the mistake.
      - alert: KubegraftWatchStale
        expr: max by (instance) (kubegraft_watch_age_seconds) > 120
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has lost touch with the API server."
          description: It decides by the policies and Namespaces that it last saw.
      - alert: KubegraftCertificateExpiring
        expr: min(kubegraft_certificate_expiry_timestamp_seconds > 0) - time() < 7 * 86400
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: kubegraft's certificate expires within a week.
          description: It has not been renewed, or the replicas could not register the new one. See their log.
      - alert: KubegraftSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(kubegraft_review_duration_seconds_bucket[5m]))) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One review in a hundred takes over half a second.
          description: Add replicas, or look for a slow API server.
