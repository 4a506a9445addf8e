"""Violations: which of them an update adds, and the lines that report them."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple

from kubegraft.policy.validation.context import RuleContext
from kubegraft.policy.validation.evidence import stable
from kubegraft.policy.validation.explaining import Fault
from kubegraft.policy.validation.phrases import listed
from kubegraft.policy.validation.places import Address, Item, Place, as_applied, printable, spell_address


class Violation(NamedTuple):
    rule: str  # its name, or `rules[N]`
    check: str  # the id of a part of the rule, if it has parts
    message: str
    item: Place | None  # of the rule's `each`
    fault: Fault
    context: RuleContext
    #: Whether the rule could not be decided. `fault.expected` then says why.
    is_error: bool = False
    #: The name of the Exemption that lets it through, if one does.
    exemption: str = ""

    @property
    def container(self) -> str:
        """The name of the container that it concerns, or nothing."""
        return self.fault.place.container or (self.item.container if self.item else "")


def added(after: Iterable[Violation], before: Iterable[Violation]) -> list[Violation]:
    """Those that rest on a value which did not offend before, or on a number that is further out."""
    known: defaultdict[Hashable, list[Fraction | int]] = defaultdict(list)
    for violation in before:
        for key, excess in violation.fault.evidence:
            known[_owner(violation), key].append(excess)
    violations = list(after)
    found = [
        (excess, index, (_owner(violation), key))
        for index, violation in enumerate(violations)
        for key, excess in violation.fault.evidence
    ]
    for excesses in known.values():
        excesses.sort()
    new = set()
    for excess, index, key in sorted(found, key=lambda each: -each[0]):
        if known[key] and known[key][-1] >= excess:
            known[key].pop()
        else:
            new.add(index)
    return [violation for index, violation in enumerate(violations) if index in new]


def _owner(violation: Violation) -> Hashable:
    return violation.rule, violation.check, violation.item and stable(violation.item.address)


def report(violations: Iterable[Violation]) -> list[str]:
    """A line for each rule. Items with the same faults are named together."""
    by_rule: defaultdict[tuple[str, str, str], list[Violation]] = defaultdict(list)
    for each in violations:
        by_rule[each.rule, each.check, each.message].append(each)
    return [
        f"{rule}{f' ({check})' * bool(check)}: {_clauses(alike)}{f'. {message}' * bool(message)}"
        for (rule, check, message), alike in by_rule.items()
    ]


def _clauses(violations: list[Violation]) -> str:
    names: dict[tuple[str, str], dict[str, None]] = {}
    said: dict[Hashable, str] = {}
    for each in violations:
        item, fault = each.item, each.fault
        group, name = _item_name(item, each.context) if item else ("", "")
        if item and not fault.choices and _is_within(fault, item):  # then items tend to have the same clause
            gist = fault.place.address[len(item.address) :], fault.place.is_size, fault.expected
            clause = said.get(gist) or said.setdefault(gist, _clause(each))
        else:
            clause = _clause(each)
        names.setdefault((group, clause), {})[name] = None
    clauses = []
    for (group, clause), alike in names.items():
        plural = "s" * (group == "container" and len(alike) > 1)
        items = f"{group}{plural} {listed(list(alike))}".strip()
        clauses.append(
            f"{items}: {clause.strip()}" if items and clause[0] != " " else (items + clause).strip()
        )
    return listed(clauses, "; ")


def _item_name(item: Place, context: RuleContext) -> tuple[str, str]:
    """What it has in common with its siblings, and what tells it apart."""
    if item.is_container:
        return "container", printable(item.container)
    address, prefix = as_applied(item.address, context), ""
    if item.container:
        depth = next(depth for depth, each in enumerate(address) if _is_named(each, item.container))
        address, prefix = address[depth + 1 :], f"container {printable(item.container)}: "
    if isinstance(last := address[-1], Item) and last.name and not last.is_looked_up:
        return prefix + spell_address(address[:-1]), str(last)
    return prefix.strip(), spell_address(address)


def _is_named(segment: str | Item, name: str) -> bool:
    return isinstance(segment, Item) and segment.name == name


def _is_within(fault: Fault, item: Place) -> bool:
    return fault.place.address[: len(item.address)] == item.address


def _clause(violation: Violation) -> str:
    """It starts with a space if it is about the item as a whole."""
    if violation.is_error:
        return violation.fault.expected
    context, fault, item = violation.context, violation.fault, violation.item
    is_within = item is not None and _is_within(fault, item)
    start = len(as_applied(item.address, context)) if item and is_within else 0
    text = _sentence(fault, start, context)
    return f"this{text}" if text[0] == " " and not is_within else text


def _sentence(fault: Fault, start: int, context: RuleContext) -> str:
    """Leaves out the first `start` segments of each address."""
    address: Address = as_applied(fault.place.address, context)
    subject = spell_address(address[start:])
    if fault.place.is_size and not fault.choices:
        return f"the size of {subject or 'it'} {fault.expected}"
    if not fault.choices:
        return f"{subject} {fault.expected}"
    choices = [_all_of(faults, max(start, len(address)), context) for faults in fault.choices]
    return f"{subject}: " * bool(subject) + "either " + ", or ".join(choices)


def _all_of(faults: Sequence[Fault], start: int, context: RuleContext) -> str:
    sentences = dict.fromkeys(_sentence(each, start, context) for each in faults)
    return listed([f"it{each}" if each[0] == " " else each for each in sentences], " and ")
