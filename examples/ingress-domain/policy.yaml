# An Ingress serves only the domain that its Namespace was given, and names under it.
# In a $join, the copied domain stands for itself: its dots match only dots.
apiVersion: kubegraft.io/v1alpha1
kind: ValidationPolicy
metadata:
  name: ingress-domain
spec:
  match:
    kinds: [Ingress]
  rules:
    - name: own-domain
      each: object.spec.rules
      require:
        host:
          $matches:
            $join:
              - (.+\.)?
              - $from: namespace.metadata.annotations['example.com/domain']
      message: Use a host under your Namespace's example.com/domain annotation.
