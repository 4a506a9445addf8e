# Every image names a version or a digest. An image with no tag means :latest too.
apiVersion: kubegraft.io/v1alpha1
kind: ValidationPolicy
metadata:
  name: no-latest-images
spec:
  match:
    kinds: [Pod]
  rules:
    - name: containers
      each: containers
      forbid:
        image: &latest
          $matches:
            - "[^@]*:latest"
            - "([^@]*/)?[^/:@]+" # no tag; the colon of a registry's port is not one
      message: &message Name a version or a digest, not :latest.
    - name: image-volumes
      each: object.spec.volumes
      forbid:
        image: {reference: *latest}
      message: *message
