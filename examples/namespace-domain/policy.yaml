# In a Namespace that is labelled with a domain, every Ingress host is that domain, or under it.
apiVersion: kubegraft.io/v1alpha1
kind: ValidationPolicy
metadata:
  name: namespace-domain
spec:
  match:
    kinds: [Ingress]
    namespaceSelector:
      matchExpressions: [{key: example.com/domain, operator: Exists}]
  rules:
    - name: own-domain
      each: object.spec.rules
      require:
        host:
          # The copied part stands for itself, so its dots match only dots.
          $matches: {$join: ['(.+\.)?', {$from: "namespace.metadata.labels['example.com/domain']"}]}
      message: Use a host under your Namespace's domain.
