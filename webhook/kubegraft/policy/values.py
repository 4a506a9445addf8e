"""Reading plain JSON values that may have any shape. Throughout this layer, None means absent."""

from kubegraft.jsonvalues import Json, JsonObject


def dig(value: Json, *keys: str) -> Json:
    for key in keys:
        if type(value) is not dict:
            return None
        value = value.get(key)
    return value


def labels_of(obj: Json) -> JsonObject:
    labels = dig(obj, "metadata", "labels")
    return labels if type(labels) is dict else {}


def as_text(value: Json) -> str | None:
    """A scalar as it is written in YAML. None for anything else."""
    if type(value) is str:
        return value
    if type(value) is bool:
        return "true" if value else "false"
    if type(value) is float and value.is_integer():
        return str(int(value))
    return str(value) if type(value) in (int, float) else None
