"""Reading plain JSON values that may have any shape. Throughout this layer, None means absent."""

import msgspec

from kubegraft.core.jsonvalues import Json, JsonObject, dig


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


def texts_in(value: Json) -> list[str]:
    """Of a scalar, or of those in a list and its lists."""
    if type(value) is list:
        return [text for item in value for text in texts_in(item)]
    return [] if (text := as_text(value)) is None else [text]


def have_distinct_names(items: list[Json]) -> bool:
    names = {item["name"] for item in items if type(item) is dict and type(item.get("name")) is str}
    return len(names) == len(items)


def have_no_name_twice(items: list[Json]) -> bool:
    """An item may lack a name, as the only container of a Knative Service does."""
    return have_distinct_names([item for item in items if type(item) is not dict or "name" in item])


def fingerprint(value: Json) -> bytes:
    """The same for values that differ only in the order of their keys."""
    return msgspec.json.encode(value, order="sorted")
