"""JSON Pointers (RFC 6901), read as leniently as Kubernetes reads them."""

from collections.abc import Iterable

from kubegraft.core.fieldpaths import Segment


def escape(key: str) -> str:
    return key.replace("~", "~0").replace("/", "~1")


def join(steps: Iterable[Segment]) -> str:
    return "".join([f"/{escape(str(step))}" for step in steps])


def split(pointer: str) -> list[str]:
    """Whatever precedes the first slash is ignored, and a `~` that starts no escape stands for itself."""
    return [step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:]]
