# Hosts under the old domain move to the new one, in the rules and in the certificates.
apiVersion: kubegraft.io/v1alpha1
kind: PatchPolicy
metadata:
  name: ingress-hosts
spec:
  match:
    kinds: [Ingress]
  steps:
    - each: object.spec.rules
      ensure:
        host:
          $from: item.host
          $replace: &new-domain {pattern: '\.old\.example\.com$', with: .apps.example.com}
    - each: object.spec.tls[*].hosts
      ensure: {$from: item, $replace: *new-domain}
