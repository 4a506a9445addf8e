"""Lays policies out as people write them."""

import sys
import textwrap
from collections.abc import Iterable

import yaml

from kubegraft import manifests
from kubegraft.convert.conversion import Imported

_LONGEST_INLINE = 88
_INLINE_MAPS = frozenset({"where", "json", "$replace", "policies", "podSecurity", "matchExpressions"})
_PATTERNS = ("require", "forbid")


def as_yaml(imported: Iterable[Imported]) -> str:
    return "---\n".join(_comment(each.comment) + _document(each) for each in imported)


def _comment(text: str) -> str:
    lines = textwrap.wrap(text, break_on_hyphens=False)
    return "".join(f"# {''.join(filter(str.isprintable, line))}\n" for line in lines)


def _document(imported: Imported) -> str:
    # The manifest writer knows which scalars kubectl would misread without quotes.
    text = manifests.to_yaml(imported.policy, sort_keys=False, fold=False)
    [root] = yaml.compose_all(text, Loader=yaml.CSafeLoader)
    _inline_short_parts(root, "")
    laid_out: str = yaml.serialize(root, Dumper=yaml.SafeDumper, allow_unicode=True, width=sys.maxsize)
    return laid_out


def _inline_short_parts(node: yaml.Node, field: str, depth: int = 0) -> None:
    """`depth` counts the maps around it, from the start of the pattern that it is in."""
    depth += bool(depth) or field in _PATTERNS
    if depth and isinstance(node, yaml.CollectionNode) and _width(node) + 4 * depth <= _LONGEST_INLINE - 12:
        node.flow_style = True
        return
    if isinstance(node, yaml.SequenceNode):
        node.flow_style = all(isinstance(item, yaml.ScalarNode) for item in node.value) and _is_short(node)
        for item in node.value:
            _inline_short_parts(item, field, depth)
    elif isinstance(node, yaml.MappingNode):
        is_directive = len(node.value) == 1 and node.value[0][0].value in ("$from", "$delete")
        node.flow_style = (is_directive or field in _INLINE_MAPS) and _is_short(node)
        for key, member in node.value:
            _inline_short_parts(member, key.value, depth)


def _is_short(node: yaml.Node) -> bool:
    return _width(node) <= _LONGEST_INLINE


def _width(node: yaml.Node) -> int:
    if isinstance(node, yaml.ScalarNode):
        return _LONGEST_INLINE + 1 if "\n" in node.value else len(node.value) + 2
    members = node.value if isinstance(node, yaml.SequenceNode) else (n for pair in node.value for n in pair)
    return sum(map(_width, members))
