# Every Pod says which application it is and which team owns it. A workload needs the labels in its template.
apiVersion: kubegraft.io/v1alpha1
kind: ValidationPolicy
metadata:
  name: required-labels
spec:
  match:
    kinds: [Pod]
  rules:
    - name: labels
      require:
        metadata:
          labels:
            app.kubernetes.io/name: {$exists: true}
            example.com/team: {$in: [payments, search, platform]}
