"""The emergency switch: a milder `mode` or `failurePolicy` needs no spec that loads."""

from kubegraft.core.jsonvalues import Json, JsonObject, dig

# From the default, which is the strictest, to the mildest.
_SWITCHES = {"mode": ("Enforce", "Warn", "Audit"), "failurePolicy": ("Fail", "Ignore")}


def milder_settings(old: Json, new: Json) -> JsonObject:
    """The switches that are milder in the new spec than in the old."""
    return {
        field: new[field]
        for field, values in _SWITCHES.items()
        if (was := dig(old, field) or values[0]) in values
        and dig(new, field) in values[values.index(was) + 1 :]
    }


def only_softens(old: Json, new: Json) -> bool:
    milder = milder_settings(old, new)
    return bool(milder) and type(old) is dict and old | milder == new
