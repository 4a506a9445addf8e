apiVersion: v2
name: kubegraft
description: Kubernetes admission control in the language of kubectl patch
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.30.0-0"
keywords: [admission, webhook, policy, patch, abac]
