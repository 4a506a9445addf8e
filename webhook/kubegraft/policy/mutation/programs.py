"""A policy's steps, compiled for each layout that they meet."""

import functools
from collections.abc import Callable
from typing import Final

from kubegraft.policy.mutation.draft import Draft, Layout
from kubegraft.policy.mutation.steps import Action

_ANY_LAYOUT: Final = Layout()


class Program:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.in_turn: list[Action] = []
        self.last: list[Action] = []  # the `images` steps, which wait for the end of the round


class Programs:
    def __init__(self, compile_for: Callable[[Layout], Program], needs_schema: bool) -> None:
        self._compiled = functools.lru_cache(maxsize=256)(compile_for)
        self._needs_schema = needs_schema
        self._latest: Program | None = None  # most policies are for one kind, and a layout is slow to hash

    def for_draft(self, draft: Draft) -> Program:
        layout, program = draft.layout() if self._needs_schema else _ANY_LAYOUT, self._latest
        if program is None or program.layout != layout:
            program = self._latest = self._compiled(layout)
        return program
