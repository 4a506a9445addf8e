apiVersion: kubegraft.io/v1alpha1
kind: PolicyTest
cases:
  - name: a container with a limit gets a heap size, and one without gets none
    object:
      apiVersion: v1
      kind: Pod
      metadata:
        name: billing
        labels: {example.com/runtime: java}
      spec:
        containers:
          - name: billing
            image: "eclipse-temurin:21"
            resources: {limits: {memory: 1Gi}}
          - {name: batch, image: "eclipse-temurin:21"}
    expect:
      apiVersion: v1
      kind: Pod
      metadata:
        name: billing
        labels: {example.com/runtime: java}
      spec:
        containers:
          - name: billing
            image: "eclipse-temurin:21"
            resources: {limits: {memory: 1Gi}}
            env: [{name: JAVA_TOOL_OPTIONS, value: -Xmx805306368}]
          - {name: batch, image: "eclipse-temurin:21"}
  - name: a container keeps its own options
    object:
      apiVersion: v1
      kind: Pod
      metadata:
        name: billing
        labels: {example.com/runtime: java}
      spec:
        containers:
          - name: billing
            image: "eclipse-temurin:21"
            resources: {limits: {memory: 1Gi}}
            env: [{name: JAVA_TOOL_OPTIONS, value: -Xmx256m}]
    expect: unchanged
