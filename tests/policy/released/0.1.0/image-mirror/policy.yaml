# Public images are pulled through a mirror. Tags and digests stay as they are.
apiVersion: kubegraft.io/v1alpha1
kind: PatchPolicy
metadata:
  name: image-mirror
spec:
  match:
    kinds: [Pod]
  steps:
    - images:
        - {from: docker.io, to: mirror.example.com/hub}
        - {from: quay.io, to: mirror.example.com/quay}
