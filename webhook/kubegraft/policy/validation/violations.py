"""Violations: which of them an update adds, and the lines that report them."""

from collections.abc import Hashable
from fractions import Fraction

from kubegraft.policy.validation.context import RuleContext
from kubegraft.policy.validation.evidence import stable
from kubegraft.policy.validation.explaining import Demand, Fault
from kubegraft.policy.validation.phrases import listed
from kubegraft.policy.validation.places import Item, Place, as_applied, printable, spell_address


class Violation:
    def __init__(
        self,
        rule: str,
        check: str,
        message: str,
        item: Place | None,
        fault: Fault,
        context: RuleContext,
        is_error: bool,
    ) -> None:
        self.rule = rule  # its name, or `rules[N]`
        self.check = check  # the id of a part of the rule, if it has parts
        self.message = message
        self.item = item  # of the rule's `each`
        self.fault = fault
        self.context = context
        #: Whether the rule could not be decided. Its demand then says why.
        self.is_error = is_error
        #: The name of the Exemption that lets it through, if one does.
        self.exemption = ""

    def is_like(self, other: "Violation") -> bool:
        return self.rule == other.rule and self.check == other.check and self.message == other.message

    def waived_by(self, exemption: str) -> "Violation":
        waived = Violation(
            self.rule, self.check, self.message, self.item, self.fault, self.context, self.is_error
        )
        waived.exemption = exemption
        return waived

    @property
    def container(self) -> str:
        """The name of the container that it concerns, or nothing."""
        return self.fault.base.container or (self.item.container if self.item else "")


def not_exempt(violations: list[Violation]) -> list[Violation]:
    return [each for each in violations if not each.exemption]


def added(after: list[Violation], before: list[Violation]) -> list[Violation]:
    """Those that rest on a value which did not offend before, or on a number that is further out."""
    known = _excesses(before)
    new: set[int] = set()
    for key, found in _excesses(after).items():
        earlier = known.get(key, [])
        for excess, index in reversed(found):
            if earlier and earlier[-1][0] >= excess:
                earlier.pop()
            else:
                new.add(index)
    return [violation for index, violation in enumerate(after) if index in new]


def _excesses(violations: list[Violation]) -> dict[Hashable, list[tuple[Fraction | int, int]]]:
    """For each offending value: its excesses, the least first, each with the index of its violation."""
    found: dict[Hashable, list[tuple[Fraction | int, int]]] = {}
    for index, violation in enumerate(violations):
        item = stable(violation.item.address) if violation.item else None
        for each in violation.fault.evidence:
            found.setdefault((violation.rule, violation.check, item, each.key), []).append(
                (each.excess, index)
            )
    for excesses in found.values():
        if len(excesses) > 1:
            excesses.sort(key=lambda entry: (entry[0], -entry[1]))
    return found


def report(violations: list[Violation]) -> list[str]:
    """A line for each rule. Items with the same faults are named together."""
    by_rule: dict[Hashable, list[Violation]] = {}
    alike: list[Violation] = []
    for each in violations:
        if not (alike and each.is_like(alike[0])):  # most follow one of their kind
            alike = by_rule.setdefault((each.rule, each.check, each.message), [])
        alike.append(each)
    return [_line(each) for each in by_rule.values()]


def _line(violations: list[Violation]) -> str:
    first = violations[0]
    line = f"{first.rule} ({first.check})" if first.check else first.rule
    line = f"{line}: {_clauses(violations)}"
    return f"{line}. {first.message}" if first.message else line


def _clauses(violations: list[Violation]) -> str:
    names: dict[tuple[str, str], dict[str, None]] = {}
    for each in violations:
        group, name = _item_name(each.item, each.context) if each.item else ("", "")
        clause = _clause(each)
        names.setdefault((group, clause), {})[name] = None
    clauses = []
    for (group, clause), alike in names.items():
        plural = "s" if group == "container" and len(alike) > 1 else ""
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


def _clause(violation: Violation) -> str:
    """It starts with a space if it is about the item as a whole."""
    context, fault, item = violation.context, violation.fault, violation.item
    if violation.is_error:
        return fault.demand.expected
    if fault.base is item and not fault.choices:
        return fault.demand.sentence
    is_within = item is not None and fault.address[: len(item.address)] == item.address
    start = len(as_applied(item.address, context)) if item and is_within else 0
    text = _sentence(fault, start, context)
    return f"this{text}" if text[0] == " " and not is_within else text


def _sentence(fault: Fault, start: int, context: RuleContext) -> str:
    """Leaves out the first `start` segments of each address."""
    address, expected = as_applied(fault.address, context), fault.demand.expected
    if not fault.choices and not (fault.base.is_size and not fault.demand.keys):
        return Demand(address[start:], expected).sentence
    subject = spell_address(address[start:])
    if not fault.choices:
        return f"the size of {subject or 'it'} {expected}"
    choices = [_all_of(faults, max(start, len(address)), context) for faults in fault.choices]
    return f"{subject}: " * bool(subject) + "either " + ", or ".join(choices)


def _all_of(faults: list[Fault], start: int, context: RuleContext) -> str:
    sentences = dict.fromkeys(_sentence(each, start, context) for each in faults)
    return listed([f"it{each}" if each[0] == " " else each for each in sentences], " and ")
