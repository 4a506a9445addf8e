"""The types that a schema can name, and schemas for what no API server describes."""

from kubegraft.core.jsonvalues import Json, JsonObject
from kubegraft.kube import quantities
from kubegraft.patch import Schema

#: By a schema's type: the Python types that its values may have, and the words for that.
TYPES: dict[str | None, tuple[tuple[type, ...], str]] = {
    "object": ((dict,), "a map of fields"),
    "array": ((list,), "a list"),
    "string": ((str,), "a string"),
    "integer": ((int,), "a whole number"),
    "number": ((int, float), "a number"),
    "boolean": ((bool,), "true or false"),
    "quantity": ((str, int, float), "a quantity, such as 100m or 64Mi"),
    "int-or-string": ((int, str), "a whole number or a string"),
}

_OPEN = {"x-kubernetes-preserve-unknown-fields": True}
_TEXT = {"type": "string"}
_TEXTS = {"type": "array", "items": _TEXT}


def expected_instead(value: Json, schema: Schema) -> str:
    """The words for the schema's type if the value is not of that type, and otherwise empty."""
    types, words = TYPES.get(schema.type, ((), ""))
    is_right = type(value) in types and (schema.type != "quantity" or quantities.parse(value) is not None)
    return "" if is_right else words


def _custom(root: JsonObject) -> Schema:
    return Schema.from_crd(
        {"spec": {"versions": [{"name": "v1", "schema": {"openAPIV3Schema": root}}]}}, "v1"
    )


def _map(texts: str = "", **others: JsonObject) -> JsonObject:
    return {"type": "object", "properties": dict.fromkeys(texts.split(), _TEXT) | others}


def list_of(items: Schema) -> Schema:
    schema = _custom(_map(value={"type": "array"})).fields["value"]
    schema.items = items
    return schema


def holding(name: str, member: Schema) -> Schema:
    """A map with that one field."""
    schema = _custom(_map(value=_map())).fields["value"]
    schema.fields = {name: member}
    return schema


#: All that is known of an object whose kind has no schema: its metadata.
ANY_SCHEMA = _custom(_map() | _OPEN)

#: A value of which nothing is known.
ANYTHING = _custom(_map(value=_OPEN)).fields["value"]

#: What a path may read of a namespace.
NAMESPACE = _custom(_map())

CONNECTIONS = ("exec", "attach", "portforward", "proxy")

#: The options of one of those, which a CONNECT carries as its object.
CONNECTION = _custom(
    _map(
        "container path",
        command=_TEXTS,
        ports={"type": "array", "items": {"type": "integer"}},
        **{name: {"type": "boolean"} for name in ("stdin", "stdout", "stderr", "tty")},
    )
)

#: What a path may read of an AdmissionReview's request.
REQUEST = _custom(
    _map(
        request=_map(
            "uid subResource requestSubResource name namespace operation",
            kind=_map("group version kind"),
            requestKind=_map("group version kind"),
            resource=_map("group version resource"),
            requestResource=_map("group version resource"),
            userInfo=_map("username uid", groups=_TEXTS, extra=_map() | {"additionalProperties": _TEXTS}),
            dryRun={"type": "boolean"},
            options=_OPEN,
        )
    )
).fields["request"]
