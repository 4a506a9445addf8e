"""Checks on the paths that a command's flags name."""

from collections.abc import Sequence

import click

from kubegraft import manifests
from kubegraft.core.errors import InputError, Problem
from kubegraft.policy.registry import NO_POLICY

#: The chart's default `excludeNamespaces`.
SKIPPED_NAMESPACES = ("kube-system", "kube-node-lease")


def read_stdin_once(*paths: str | None) -> None:
    if paths.count(manifests.STDIN) > 1:
        raise click.UsageError("standard input (-) can be read only once")


def no_policy_in(paths: Sequence[str]) -> InputError:
    """Finding none is an error, since every object would then seem to pass."""
    return InputError(Problem(NO_POLICY, ", ".join(map(manifests.source_name, paths))))
