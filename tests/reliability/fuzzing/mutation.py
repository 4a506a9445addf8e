"""Changes a JSON value in its structure. Random bytes rarely get past the syntax, to the code behind it."""

import copy

_ODD_VALUES = [
    *(None, True, False, 0, 1, -1, 1.5, 2**63 - 1, 1e300, "", "*", "0", "-", "/", "~", "a/b~c", "é\n\0😀"),
    *("1e999", "0.5", "1Gi", "$1", "a:b@c", "x" * 300, [], {}, [None], [[]], [{}], {"": None}),
]


class Mutator:
    """Moves about the keys, values and whole subtrees of `samples`."""

    def __init__(self, samples):
        self._entries = [(key, parent[key]) for sample in samples for parent, key in _slots(sample)]
        self._members = [(key, value) for key, value in self._entries if isinstance(key, str)]
        self._values_by_key = {}
        for key, value in self._members:
            self._values_by_key.setdefault(key, []).append(value)
        self._neighbours_by_key = {}
        for _, value in self._entries:
            for key in value if isinstance(value, dict) else ():
                self._neighbours_by_key.setdefault(key, []).extend(value.items())

    def mutate(self, value, random):
        """In place."""
        for _ in range(random.choice([1, 1, 1, 2, 4])):
            if slots := list(_slots(value)):
                self._change(*random.choice(slots), random)

    def _change(self, parent, key, random):
        def pick(choices):
            return copy.deepcopy(random.choice(choices))

        value = parent[key]
        match random.randrange(10):
            case 0:
                del parent[key]
            case 1:
                parent[key] = pick(_ODD_VALUES)
            case 2:
                parent[key] = pick(self._entries)[1]
            case 3:
                parent[key] = pick([[value], {random.choice(self._members)[0]: value}])
            case 4 | 5 if isinstance(value, str):
                other = str(random.choice([random.choice(self._entries)[1], random.choice(_ODD_VALUES)]))
                parent[key] = value[: random.randint(0, len(value))] + other[random.randrange(8) :][:40]
            case 4 | 5 | 6 if isinstance(value, list):
                alike = [each for each in self._values_by_key.get(key, ()) if isinstance(each, list)]
                value += pick([value[:1], *alike])
            case 6 | 7 if isinstance(parent, dict):
                parent.update([pick(self._neighbours_by_key.get(key, self._members))])
            case _:
                parent[key] = pick(self._values_by_key.get(key, _ODD_VALUES))


def _slots(value):
    """Each place inside a value, as its container and its key there."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _slots(value[key])
