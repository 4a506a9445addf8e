"""The Pod templates of a custom kind, found from its CRD."""

import functools
from collections.abc import Iterator

from kubegraft.core.fieldpaths import EVERY, FieldPath
from kubegraft.patch import Schema

_TEMPLATE_FIELDS = ("template", "podTemplate")


@functools.lru_cache(maxsize=256)
def declared_pod_specs(schema: Schema | None) -> tuple[FieldPath, ...]:
    """Paths that may go through lists and maps, as a JobSet's does. A built-in kind has none here."""
    if schema is None or not schema.custom or "spec" not in schema.fields:
        return ()
    return tuple(_search(schema.fields["spec"], ("spec",)))


def _search(schema: Schema, at: FieldPath) -> Iterator[FieldPath]:
    containers = schema.fields.get("containers")
    if containers and containers.items and ("image" in containers.items.fields or _is_open(containers.items)):
        yield at
    elif _is_open(schema):
        # To stay small, many CRDs leave the template undescribed.
        if at[-1] in _TEMPLATE_FIELDS:
            yield (*at, "spec")
        elif at[-1] == "podSpec" or (at[-1] == "spec" and at[-2:-1] and at[-2] in _TEMPLATE_FIELDS):
            yield at
    elif members := schema.items or schema.values:
        yield from _search(members, (*at, EVERY))
    else:
        for name, field in schema.fields.items():
            if field.custom:
                yield from _search(field, (*at, name))


def _is_open(schema: Schema) -> bool:
    return schema.preserves_unknown_fields and schema.fields.keys() <= {"apiVersion", "kind", "metadata"}
