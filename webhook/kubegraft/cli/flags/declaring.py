"""Flags that also have an environment variable, and sets of them that commands share."""

import functools
import re
from collections.abc import Callable
from datetime import timedelta
from typing import Any, TypeAlias

import click

Command: TypeAlias = Callable[..., Any]
Decorator: TypeAlias = Callable[[Command], Command]

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_AMOUNT = re.compile(r"([0-9]{1,6}(?:\.[0-9]+)?)(ms|s|m|h|d)")


def flag(spelling: str, *name: str, **settings: Any) -> Decorator:
    """`--secure-port` is also read from KUBEGRAFT_SECURE_PORT."""
    envvar = "KUBEGRAFT_" + spelling.removeprefix("--").replace("-", "_").upper()
    return click.option(spelling, *name, envvar=envvar, **{"show_default": "default" in settings, **settings})


def switch(spelling: str, *name: str, default: bool, help: str) -> Decorator:
    """As in Kubernetes: `--flag`, `--flag=true` or `--flag=false`."""
    return flag(
        spelling,
        *name,
        type=bool,
        is_flag=False,
        flag_value=True,
        default=default,
        metavar="[true|false]",
        help=help,
    )


def flag_set(argument: str, build: Callable[..., Any], *flags: Decorator) -> Decorator:
    """Adds `flags` to a command, which gets `build(**their values)` as its one `argument` for them all."""

    def add_flags(command: Command) -> Command:
        return functools.reduce(lambda decorated, add: add(decorated), reversed(flags), command)

    def decorate(command: Command) -> Command:
        names = [option.name or "" for option in click.command("flags")(add_flags(lambda: None)).params]

        @functools.wraps(command)
        def run(**values: Any) -> Any:
            ours = {name: values.pop(name) for name in names}
            return command(**values, **{argument: build(**ours)})

        return add_flags(run)

    return decorate


class Duration(click.ParamType[timedelta]):
    name = "duration"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> timedelta:
        if value != "0" and not re.fullmatch(f"(?:{_AMOUNT.pattern}){{1,5}}", value):
            self.fail(f"write a time such as 30s, 1h30m or 90d, not {value!r}")
        return timedelta(seconds=sum(float(number) * _UNITS[unit] for number, unit in _AMOUNT.findall(value)))
