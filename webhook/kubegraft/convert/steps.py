"""The steps of a policy that is being put together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from kubegraft.convert.declining import Declined
from kubegraft.convert.locations import ITEM, OBJECT, Copy, Location, path_text
from kubegraft.convert.logic import ALWAYS, Formula, all_of, alternatives
from kubegraft.core.fieldpaths import Segment
from kubegraft.core.jsonvalues import Json, JsonObject

DELETE = {"$delete": True}


@dataclass(frozen=True)
class Choice:
    """A value that depends on conditions. Each case becomes a step of its own."""

    cases: Sequence[tuple[Formula, Json]]


@dataclass(frozen=True)
class Step:
    verb: str
    #: Plain JSON, in which None deletes, and a Copy or a Choice stands for a value.
    argument: Json
    each: Location = ()
    where: Formula = ALWAYS

    @property
    def root(self) -> Location:
        return ITEM if self.each else OBJECT

    def only_if(self, condition: Formula) -> "Step":
        return replace(self, where=all_of(condition, self.where))

    def decided(self) -> list["Step"]:
        """This step, split into one step for each case of its Choice."""
        choices = [leaf for _, leaf in leaves(self.argument) if isinstance(leaf, Choice)]
        if not choices:
            return [self]
        if any(choice != choices[0] for choice in choices):
            raise Declined("more than one of its values depends on a condition")
        cases = ((_chosen(self.argument, it), all_of(self.where, when)) for when, it in choices[0].cases)
        return [step for value, where in cases for step in Step(self.verb, value, self.each, where).decided()]

    def written(self) -> Iterator[JsonObject]:
        """One step for each way in which its conditions can hold."""
        for checks in alternatives(self.where):
            step: JsonObject = {"each": path_text(self.each)} if self.each else {}
            if checks:
                step["where"] = [check.written() for check in checks]
            yield step | {self.verb: _written(self.argument, None if self.verb == "json" else DELETE)}


def nested(fields: Sequence[Segment], value: Json) -> Json:
    for field in reversed(fields):
        value = {field: value}
    return value


def combined(first: Json, second: Json) -> Json:
    """Two fragments as one."""
    if isinstance(first, dict) and isinstance(second, dict):
        return first | {key: combined(first.get(key), member) for key, member in second.items()}
    return first + second if isinstance(first, list) and isinstance(second, list) else second


def leaves(value: Json, path: Location = ()) -> Iterator[tuple[Location, Json]]:
    if isinstance(value, dict | list) and value:
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(member, (*path, key))
    else:
        yield path, value


def _chosen(value: Json, chosen: Json) -> Json:
    if isinstance(value, dict):
        return {key: _chosen(member, chosen) for key, member in value.items()}
    if isinstance(value, list):
        return [_chosen(item, chosen) for item in value]
    return chosen if isinstance(value, Choice) else value


def _written(value: Json, null: Json = None) -> Json:
    if isinstance(value, dict):
        if directive := next((key for key in value if key in ("$from", "$delete")), None):
            raise Declined(f"its key `{directive}` would be read as a directive")
        return {key: _written(member, null) for key, member in value.items()}
    if isinstance(value, list):
        return [_written(item, null) for item in value]
    if isinstance(value, Copy):
        return value.written()
    return null if value is None else value
