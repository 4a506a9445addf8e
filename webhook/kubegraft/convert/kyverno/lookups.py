"""The `configMap` and `apiCall` entries of a context, as look-ups."""

import re
from urllib.parse import unquote

from kubegraft.convert.declining import Declined
from kubegraft.convert.kyverno import comparing
from kubegraft.convert.kyverno.functions import Unmask
from kubegraft.convert.kyverno.terms import Branch, Constant, Field, Listed, Term, Text
from kubegraft.convert.locations import Element, Location, path_text, paths_in, written
from kubegraft.convert.logic import ALWAYS
from kubegraft.convert.shapes import Shapes, absolute, kind_text
from kubegraft.core.jsonvalues import JsonObject
from kubegraft.kube import custom_kinds

_URL = re.compile(
    r"/(?:api|apis/(?P<group>[^/]+))/(?P<version>[^/]+)(?:/namespaces/(?P<namespace>[^/?]+))?"
    r"/(?P<plural>\w+)(?:/(?P<name>[^/?]+))?/?(?:\?(?P<query>.*))?"
)
_SELECTOR = re.compile(r"labelSelector=([\w./-]+=[\w.-]*(,[\w./-]+=[\w.-]*)*)", re.ASCII)
_OWN_NAMESPACE = (("request", "namespace"), ("object", "metadata", "namespace"))
_IDENTITIES = ({"uid"}, {"namespace", "name"})


def config_map(name: str, namespace: Term, wanted: Term, shapes: Shapes) -> Location:
    entry = {"kind": "ConfigMap", **_namespace(namespace), "name": written(comparing.operand(wanted, shapes))}
    return shapes.declare(name, entry)


def api_call(name: str, masked_url: str, unmask: Unmask, shapes: Shapes) -> Term:
    """The API server's response."""
    if not (url := _URL.fullmatch(masked_url)):
        raise Declined("only an `apiCall` for one object, or for a list of them, becomes a look-up")
    group, plural = url["group"] or "", url["plural"].lower()
    kinds = {each.kind: each.namespaced for each in shapes.lookup.resources(group) if each.plural == plural}
    kind, is_namespaced = next(iter(kinds.items()), (custom_kinds.kind_of(group, plural), True))
    if kind is None:
        raise Declined(f"the kind of `{plural}` is not known; pass --crd")
    if (group, kind) == ("", "Secret"):
        raise Declined("it reads a Secret, which a look-up may not")
    entry: JsonObject = {"kind": kind_text(group, url["version"], kind, shapes.lookup)}
    if url["namespace"]:
        entry |= _namespace(unmask(url["namespace"]))
    elif is_namespaced and not url["name"]:
        entry["namespace"] = "*"
    if url["name"]:
        if (group, kind) == ("", "Namespace") and _is_own_namespace(unmask(url["name"])):
            return Field(("namespace",))
        entry["name"] = written(comparing.operand(unmask(url["name"]), shapes))
        return Field(shapes.declare(name, entry))
    if url["query"]:
        if not (selector := _SELECTOR.fullmatch(unquote(url["query"]))):
            raise Declined("the query of an `apiCall` is converted only if it asks for equal labels")
        entry["labelSelector"] = {"matchLabels": dict(each.split("=") for each in selector[1].split(","))}
    return Constant({"items": Field(shapes.declare(name, entry))})


def selecting(items: Branch, arguments: list[Term], shapes: Shapes) -> Listed:
    """The filter `label_match(spec.selector.matchLabels, LABELS)`, on all of a look-up's list."""
    match items, arguments:
        case Branch([element], condition, _), [
            Field((root, "spec", "selector" | "podSelector", "matchLabels")),
            Text([Field(labels)]),
        ] if root == element and element.items[0] == "lookups" and condition == ALWAYS:
            shapes.declared[str(element.items[1])]["selects"] = path_text(labels)
            return Listed((items,))
    raise Declined("`label_match()` is converted only as the filter for the selectors of a list of objects")


def leaves_out_own_object(first: Term, second: Term) -> bool:
    """Whether `first != second` tells a looked-up object from the request's own, which no look-up holds."""
    looked_up, own = (list(paths_in(term)) for term in (first, second))
    return (
        all(isinstance(path[0], Element) and absolute(path, ())[0] == "lookups" for path in looked_up)
        and [path[1:] for path in looked_up] == [path[1:] for path in own if path[0] == "object"]
        and {path[2] for path in looked_up if len(path) == 3 and path[1] == "metadata"} in _IDENTITIES
    )


def _is_own_namespace(term: Term) -> bool:
    return any(term in (Field(path), Text((Field(path),))) for path in _OWN_NAMESPACE)


def _namespace(term: Term) -> JsonObject:
    if isinstance(term, Constant):
        return {"namespace": term.value}
    if not _is_own_namespace(term):
        raise Declined("a look-up's namespace is a name or the request's own, and cannot be computed")
    return {}
