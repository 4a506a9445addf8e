"""JSON Pointers (RFC 6901), read as leniently as Kubernetes reads them."""

import re
from collections.abc import Iterable

from kubegraft.core.fieldpaths import Segment
from kubegraft.core.jsonvalues import Json

INDEX = re.compile(r"[+-]?[0-9]{1,9}")


def escape(key: str) -> str:
    return key.replace("~", "~0").replace("/", "~1") if "/" in key or "~" in key else key


def join(steps: Iterable[Segment]) -> str:
    return "".join([f"/{escape(str(step))}" for step in steps])


def split(pointer: str) -> list[str]:
    """Whatever precedes the first slash is ignored, and a `~` that starts no escape stands for itself."""
    return [step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:]]


def read(value: Json, pointer: str) -> Json:
    """None if nothing is there. A negative index counts from the end, as in kubectl."""
    for step in split(pointer):
        if type(value) is list and INDEX.fullmatch(step) and -len(value) <= int(step) < len(value):
            value = value[int(step)]
        else:
            value = value.get(step) if type(value) is dict else None
    return value
