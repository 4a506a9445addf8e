"""All the constraints, by the definition that each belongs to."""

from kubegraft.kube.constraints import (
    alternatives,
    containers,
    networking,
    resources,
    scheduling,
    security,
    storage,
    workloads,
)
from kubegraft.kube.constraints.terms import Constraint, by_definition

_SUBJECTS = (alternatives, containers, networking, resources, scheduling, security, storage, workloads)

ALL: list[Constraint] = [constraint for subject in _SUBJECTS for constraint in subject.CONSTRAINTS]
BY_DEFINITION = by_definition(ALL)

#: The keys, or prefixes of keys, of the annotations that some kind's constraints are about.
ANNOTATIONS = tuple(
    str(path[2])
    for constraint in ALL
    for setting in constraint.watched
    for path in setting.paths
    if path[:2] == ("metadata", "annotations")
)
