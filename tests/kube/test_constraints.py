"""A misspelt name in one of the tables would silently match nothing."""

import pytest

from kubegraft.core.fieldpaths import spell
from kubegraft.kube import constraints
from kubegraft.patch import schema_for
from kubegraft.patch.resources import builtin_resources
from kubegraft.policy.expressions.paths import Path
from kubegraft.policy.matching.path_checks import exists_in
from kubegraft.policy.slots import Slot

KINDS = {
    f"{each.group}/{each.kind}": schema
    for each in builtin_resources()
    if each.preferred and (schema := schema_for(each.api_version, each.kind))
}


@pytest.fixture(scope="module")
def fields():
    """Of every built-in definition, by its short name."""
    found, seen, waiting = {}, set(), list(KINDS.values())
    while waiting:
        schema = waiting.pop()
        if schema not in seen:
            seen.add(schema)
            found.setdefault(Slot(schema).definition, set()).update(schema.fields)
            waiting += filter(None, [*schema.fields.values(), schema.items, schema.values])
    return found


def test_conflicts_name_real_fields(fields):
    named = {
        (name, each.field) for name, pairs in constraints.CONFLICTS.items() for pair in pairs for each in pair
    }
    assert {
        (name, field) for name, field in named | constraints.LABEL_MAPS if field not in fields[name]
    } == set()


@pytest.mark.parametrize("definition", ["Volume", "VolumeProjection", "EnvVarSource", "LifecycleHandler"])
def test_no_alternative_is_missing(fields, definition):
    named = {each.field for pair in constraints.CONFLICTS[definition] for each in pair}
    assert named == fields[definition] - {"name"}


def test_immutable_parts_exist():
    parts = [(kind, spell("object", path)) for kind, paths in constraints.IMMUTABLE.items() for path in paths]
    assert [(kind, text) for kind, text in parts if not exists_in(KINDS[kind], Path(text))] == []
