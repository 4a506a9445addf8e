# Pod Security's `restricted` level.
apiVersion: kubegraft.io/v1alpha1
kind: ValidationPolicy
metadata: {name: restricted}
spec:
  match: {kinds: [Pod]}
  rules:
    - name: restricted
      podSecurity: {level: restricted}
