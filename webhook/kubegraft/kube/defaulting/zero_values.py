"""Which empty values the API server leaves out of a built-in object. OpenAPI does not say."""

from kubegraft.core.jsonvalues import Json
from kubegraft.patch import Schema

# Most booleans and numbers are pointers in Go, for which false and 0 differ from absent. These are not.
_OMITTED_WHEN_ZERO = frozenset(
    {
        *("hostIPC", "hostNetwork", "hostPID", "hostPort", "readOnly", "stdin", "stdinOnce", "tty"),
        *("initialDelaySeconds", "timeoutSeconds", "periodSeconds", "successThreshold", "failureThreshold"),
        *("globalDefault", "minReadySeconds", "paused", "unschedulable"),
        *("healthCheckNodePort", "nodePort", "publishNotReadyAddresses"),
        *("insecureSkipTLSVerify", "preserveUnknownFields"),
    }
)
# The exceptions to that, and the few strings that are pointers.
_KEPT = frozenset(
    {
        ("AzureDiskVolumeSource", "readOnly"),
        ("CSIVolumeSource", "readOnly"),
        ("EndpointPort", "name"),
        ("IngressSpec", "ingressClassName"),
        ("PersistentVolumeClaimSpec", "storageClassName"),
        ("PersistentVolumeClaimSpec", "volumeAttributesClassName"),
        ("PodDNSConfigOption", "value"),
        ("PodSpec", "runtimeClassName"),
        ("TypedLocalObjectReference", "apiGroup"),
        ("TypedObjectReference", "apiGroup"),
    }
)


def is_omitted(value: Json, definition: str, field: str, schema: Schema) -> bool:
    """`schema` is that of the field, which the built-in `definition`, such as Container, declares."""
    if value or (definition, field) in _KEPT:
        return False
    if type(value) is dict:
        return schema.values is not None  # an empty struct, such as `emptyDir`, has a meaning
    return type(value) in (str, list) or field in _OMITTED_WHEN_ZERO
