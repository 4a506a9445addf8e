# Pods take the priority class that their namespace's label names. The class has to exist.
apiVersion: kubegraft.io/v1alpha1
kind: PatchPolicy
metadata:
  name: priority-class
spec:
  match:
    kinds: [Pod]
  steps:
    - ensure:
        spec:
          priorityClassName: # with no such label, the step is skipped
            $from: namespace.metadata.labels['example.com/priority-class']
