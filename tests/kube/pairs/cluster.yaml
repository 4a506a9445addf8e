# The objects that generated Pods name.
{apiVersion: v1, kind: Namespace, metadata: {name: pairs}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: pairs}, imagePullSecrets: [{name: pairs}]}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: pairs-quiet}, automountServiceAccountToken: false}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: pairs}, value: 5}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: pairs-never}, value: 7, preemptionPolicy: Never}
---
{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: pairs}, handler: a}
---
{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: pairs-overhead}, handler: b, overhead: {podFixed: {cpu: 100m}}}
---
{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: pairs-zone-a}, handler: a, scheduling: {nodeSelector: {zone: a}}}
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: pairs-zone-b}
handler: b
scheduling: {nodeSelector: {zone: b}, tolerations: [{key: b, operator: Exists}]}
