"""A misspelt name in one of the tables would silently match nothing."""

import pytest

from kubegraft.core.fieldpaths import spell
from kubegraft.kube import constraints
from kubegraft.kube.constraints import alternatives, catalog
from kubegraft.kube.schemas import ANYTHING
from kubegraft.kube.workloads import CONTAINER_LISTS
from kubegraft.patch import schema_for
from kubegraft.patch.resources import builtin_resources
from kubegraft.policy.expressions.paths import Path
from kubegraft.policy.matching.path_checks import exists_in
from kubegraft.policy.mutation.traversal import slot_at
from kubegraft.policy.slots import Slot

KINDS = {
    f"{each.group}/{each.kind}": schema
    for each in builtin_resources()
    if each.preferred and (schema := schema_for(each.api_version, each.kind))
}


@pytest.fixture(scope="module")
def definitions():
    """The schemas of every built-in definition, by its short name."""
    found, seen, waiting = {}, set(), list(KINDS.values())
    while waiting:
        schema = waiting.pop()
        if schema not in seen:
            seen.add(schema)
            found.setdefault(Slot(schema).definition, []).append(schema)
            waiting += filter(None, [*schema.fields.values(), schema.items, schema.values])
    return found | dict.fromkeys(CONTAINER_LISTS, found["Container"])


def has(schema, path):
    return slot_at(Slot(schema), path).schema is not ANYTHING


def test_constraints_name_real_fields(definitions):
    assert [
        (each.name, path)
        for each in catalog.ALL
        for setting in each.watched
        for path in setting.paths
        if not any(has(schema, path) for name in each.definitions for schema in definitions[name])
        and path[0] != "volumeClaimTemplates"  # watched on a Pod too, which has none
    ] == []
    assert all(definitions[name][0].child(field) for name, field in constraints.LABEL_MAPS)


@pytest.mark.parametrize("definition", ["Volume", "VolumeProjection", "EnvVarSource", "LifecycleHandler"])
def test_no_alternative_is_missing(definitions, definition):
    [one_of] = alternatives.BY_DEFINITION[definition]
    named = {field for setting in one_of.watched for (field,) in setting.paths}
    assert named == definitions[definition][0].fields.keys() - {"name"}


def test_immutable_parts_exist():
    parts = [(kind, spell("object", path)) for kind, paths in constraints.IMMUTABLE.items() for path in paths]
    assert [(kind, text) for kind, text in parts if not exists_in(KINDS[kind], Path(text))] == []
