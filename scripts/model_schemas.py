"""The JSON Schema of the policy models, in which a field's docstring is its description."""

import ast
import inspect
import itertools
import typing

import msgspec

from kubegraft.policy.models import Model
from kubegraft.policy.registry import KINDS


def definitions():
    """By the name of the model."""
    _, components = msgspec.json.schema_components([kind.code().model for kind in KINDS.values()])
    models = {model.__name__: model for model in _subclasses(Model) if ".policy." in model.__module__}
    return {name: _tidied(_described(components[name], models[name])) for name in sorted(components)}


def _subclasses(model):
    for subclass in model.__subclasses__():
        yield subclass
        yield from _subclasses(subclass)


def _described(schema, model):
    docstrings = dict(each for base in reversed(model.__mro__) for each in _docstrings(base))
    for field in msgspec.structs.fields(model):
        member = schema["properties"][field.encode_name]
        if "$ref" not in member or docstrings[field.name] != inspect.getdoc(field.type):
            member["description"] = docstrings[field.name]
        for choices in _literals(field.type):
            _unsort(member, choices)
    return schema


def _literals(annotation):
    if typing.get_origin(annotation) is typing.Literal:
        yield typing.get_args(annotation)
    for argument in typing.get_args(annotation):
        yield from _literals(argument)


def _unsort(node, choices):
    """msgspec sorts the choices, where the model lists the usual one first."""
    node.get("enum", []).sort(key=choices.index)
    for part in [node["items"]] if "items" in node else node.get("anyOf", ()):
        _unsort(part, choices)


def _docstrings(model):
    body = ast.parse(inspect.getsource(model)).body[0].body if issubclass(model, Model) else []
    for statement, following in itertools.pairwise(body):
        if isinstance(statement, ast.AnnAssign) and isinstance(following, ast.Expr):
            yield statement.target.id, inspect.cleandoc(following.value.value)


def _tidied(node):
    if "anyOf" in node:
        # An optional field is left out, so offering null would only be noise.
        choices = [_tidied(choice) for choice in node.pop("anyOf") if choice.get("type") != "null"]
        node = (choices[0] if len(choices) == 1 else {"anyOf": choices}) | node
    if "enum" in node:
        node["type"] = "boolean" if node["enum"] == [True] else "string"
        if len(node["enum"]) == 1:
            (node["const"],) = node.pop("enum")
    if "items" in node:
        node["items"] = _tidied(node["items"])
    if "properties" in node:
        node["properties"] = {name: _tidied(member) for name, member in node["properties"].items()}
    return {
        key: node[key]
        for key in sorted(node)
        if (key, node[key]) not in (("default", None), ("required", []))
    }
