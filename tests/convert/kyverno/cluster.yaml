# What the look-ups of the rules under test find.
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: allowed-pod-priorities, namespace: default}, data: {default: '["high-priority", "moderate-priority", "low-priority"]', production: high-priority}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: platform}, data: {teams: '["shop", "bank"]', owner: shop, accounts: "web,db", default: web}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: wordpress, labels: {appPriority: critical}}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: app-1, labels: {appPriority: critical}}}
  - {apiVersion: v1, kind: Service, metadata: {name: taken, namespace: default, annotations: {external-dns.alpha.kubernetes.io/hostname: foo.com}}, spec: {type: LoadBalancer}}
  - {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: taken, namespace: default, uid: taken}, spec: {rules: [{host: www.github.com}, {host: a.example.com}]}}
  - {apiVersion: route.openshift.io/v1, kind: Route, metadata: {name: taken, namespace: default}, spec: {host: hello-openshift-bad.mydomain}}
  - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: nginx, namespace: default}, spec: {minAvailable: 1, selector: {matchLabels: {app: nginx}}}}
  - {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: nginx, namespace: default}, spec: {podSelector: {matchLabels: {app: nginx}}}}
