"""The annotation in which `kubectl apply` records a manifest, byte for byte."""

import json
import math

from kubegraft.core.jsonvalues import Json, JsonObject
from kubegraft.patch.errors import PatchError
from kubegraft.patch.objects import metadata_of, type_name

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"

_GO_ESCAPES = {ord(character): f"\\u{ord(character):04x}" for character in "<>&\u2028\u2029"}
_quote = json.JSONEncoder(ensure_ascii=False).encode


def with_record(manifest: JsonObject) -> JsonObject:
    """The manifest, annotated with itself."""
    metadata = metadata_of(manifest)
    annotations = _annotations(metadata)
    annotations.pop(LAST_APPLIED, None)
    record = _encode(manifest | {"metadata": metadata | {"annotations": annotations}})
    annotations[LAST_APPLIED] = record.translate(_GO_ESCAPES) + "\n"
    return manifest | {"metadata": metadata | {"annotations": annotations}}


def recorded_in(live: JsonObject) -> JsonObject:
    """The manifest that was last applied, or `{}` if the object was made in another way."""
    try:
        manifest = json.loads(_annotations(metadata_of(live)).get(LAST_APPLIED) or "{}")
    except PatchError:
        raise
    except ValueError:
        manifest = ""
    if not isinstance(manifest, dict | None):
        raise PatchError("is not a JSON object; remove it", "metadata", "annotations", LAST_APPLIED)
    return manifest or {}


def _annotations(metadata: JsonObject) -> dict[str, str]:
    annotations = metadata.get("annotations")
    if not isinstance(annotations, dict | None):
        raise PatchError(f"must be a map, not {type_name(annotations)}", "metadata", "annotations")
    for key, value in (annotations or {}).items():
        if not isinstance(value, str | None):
            raise PatchError(f"is {type_name(value)}; put it in quotes", "metadata", "annotations", key)
    return {key: value or "" for key, value in (annotations or {}).items()}


def _encode(value: Json) -> str:
    """Compact JSON with sorted keys. `json.dumps` has no way to write floats as Go does."""
    if isinstance(value, dict):
        return "{" + ",".join([f"{_quote(key)}:{_encode(value[key])}" for key in sorted(value)]) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_encode, value)) + "]"
    return _encode_float(value) if isinstance(value, float) else _quote(value)


def _encode_float(number: float) -> str:
    from decimal import Decimal  # slow to import, and few manifests hold a float

    if not math.isfinite(number):
        raise PatchError("the manifest holds a number that JSON cannot express")
    if number == 0 or 1e-6 <= abs(number) < 1e21:
        return f"{Decimal(repr(number)):f}".removesuffix(".0")
    return repr(number).replace("e-0", "e-")
