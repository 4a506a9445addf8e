"""The names that an API server makes up from `generateName`."""

from kubegraft.core.jsonvalues import Json, dig

_SUFFIX = "xxxxx"  # stands for the random part
_LONGEST_PREFIX = 58


def generating_prefix(obj: Json, name: str) -> str:
    """The object's `generateName`, if it has one that the name could have come from."""
    prefix = dig(obj, "metadata", "generateName")
    return prefix if type(prefix) is str and name[: -len(_SUFFIX)] == prefix[:_LONGEST_PREFIX] else ""


def with_generated_name(obj: Json) -> Json:
    """As validating webhooks see it: with a name, if it had only a prefix."""
    metadata = dig(obj, "metadata")
    if type(prefix := dig(metadata, "generateName")) is not str or metadata.get("name"):
        return obj
    return obj | {"metadata": metadata | {"name": prefix[:_LONGEST_PREFIX] + _SUFFIX}}
