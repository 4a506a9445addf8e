"""A resource as kubectl's users write it: pods, deploy, widgets.example.com or deployments.v1.apps."""

from collections.abc import Iterable

from kubegraft.patch.resources import ApiResource


def find_resource(text: str, resources: Iterable[ApiResource]) -> ApiResource | None:
    """The first that it can mean."""
    name, _, group = text.lower().partition(".")
    for each in resources:
        is_in_group = group == f"{each.version}.{each.group}" or (
            group in ("", each.group) and each.preferred
        )
        if is_in_group and name in (each.plural, each.singular, each.kind.lower(), *each.short_names):
            return each
    return None
