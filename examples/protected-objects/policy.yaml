# Nobody deletes or evicts an object labelled protected=true by a slip, not even an administrator.
# A CRD can then be deleted only if kubegraft may list its objects: see the chart's rbac.extraRules.
apiVersion: kubegraft.io/v1alpha1
kind: AccessPolicy
metadata:
  name: protected-objects
spec:
  match:
    kinds: ["*"]
    operations: [DELETE]
    objectSelector:
      matchLabels: {protected: "true"}
  message: This object is protected. The platform team can take the label off.
---
# Anyone may put the label on. Only the platform team takes it off.
# "*" sends every update through the webhook; on a busy cluster, list the kinds that you protect.
apiVersion: kubegraft.io/v1alpha1
kind: AccessPolicy
metadata:
  name: protected-label
spec:
  match:
    kinds: ["*"]
    operations: [UPDATE]
    where:
      - {path: oldObject.metadata.labels.protected, operator: In, values: ["true"]}
  fields: [object.metadata.labels.protected]
  allow:
    groups: [platform]
  message: Ask the platform team to lift the protection.
