"""kubegraft with bugs planted in it. Each goes off on its own word, and quotes all that it was given."""

import sys

from kubegraft.admission import decision
from kubegraft.authz import guards
from kubegraft.authz.abac import AbacPolicy
from kubegraft.cli.main import main
from kubegraft.kube import quantities
from kubegraft.server import reviews

COMMAND = (sys.executable, __file__)

_PLACES = {
    "bug-in-condition": (quantities, "parse"),  # for `Gt` and `Lt`
    "bug-in-guard": (guards.Guards, "review"),
    "bug-in-mode": (AbacPolicy, "granting_line"),
    "bug-in-diff": (decision, "diff"),
    "bug-in-answer": (reviews, "encode_answer"),
}


def _plant(word, owner, name):
    sound = getattr(owner, name)

    def faulty(*arguments):
        if word in repr(arguments):
            raise RuntimeError(repr(arguments))
        return sound(*arguments)

    setattr(owner, name, faulty)


if __name__ == "__main__":
    for word, place in _PLACES.items():
        _plant(word, *place)
    main()
