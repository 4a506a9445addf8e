"""`kubegraft patch`: `kubectl patch --local`, and a local `apply` and `replace`."""

import functools
import os
from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

import click

from kubegraft import manifests
from kubegraft import patch as engine
from kubegraft.cli.flags.inputs import FILE_OR_FOLDER, crd_flag, filename_flags, read_stdin_once
from kubegraft.cli.output import heading, note, print_data, print_diff, print_objects
from kubegraft.core.errors import InputError, Problem
from kubegraft.core.jsonvalues import TOO_DEEP, Json, JsonObject, too_deep
from kubegraft.manifests import Document
from kubegraft.manifests.inputs import Identity, read_crds, read_objects
from kubegraft.patch import PatchError, Schema

_SchemaOf: TypeAlias = Callable[[str, str], Schema | None]


@click.command()
@filename_flags
@click.option("-p", "--patch", "text", metavar="TEXT", help="The patch, as JSON or YAML.")
@click.option("--patch-file", type=FILE_OR_FOLDER, help="A file that holds the patch.")
@click.option(
    "--type",
    "patch_type",
    type=click.Choice(["strategic", "merge", "json", "apply", "replace"], case_sensitive=False),
    default="strategic",
    show_default=True,
    help="For apply and replace, -f is the live object and the patch is its manifest.",
)
@crd_flag
@click.option(
    "-o",
    "--output",
    type=click.Choice(["yaml", "json", "patch", "diff"]),
    default="yaml",
    show_default=True,
    help="The result, what kubectl would send, or what changes.",
)
@click.option(
    "--show-managed-fields", is_flag=True, help="Keep managedFields, which kubectl patch leaves out."
)
# So that a kubectl command line runs as pasted.
@click.option("--local", is_flag=True, hidden=True, expose_value=False)
def patch(
    filenames: tuple[str, ...],
    recursive: bool,
    text: str | None,
    patch_file: str | None,
    patch_type: str,
    crd_paths: tuple[str, ...],
    output: str,
    show_managed_fields: bool,
) -> None:
    """Patch objects in files, as `kubectl patch --local` does.

    The result goes to standard output; no file is written and no cluster is asked. Exits with 1 if the patch
    does not apply.

    \b
    Examples:
      kubegraft patch -f web.yaml -p '{"spec": {"replicas": 3}}'
      kubegraft patch -f manifests/ --patch-file sidecar.yaml -o diff
      kubegraft patch -f live.yaml --type apply --patch-file web.yaml -o patch
    """
    read_stdin_once(*filenames, patch_file, *crd_paths)
    patches = _read_patches(text, patch_file)
    targets = read_objects(filenames, recursive=recursive)
    schema_of = _schemas(read_crds(crd_paths))
    takes_manifests = patch_type in ("apply", "replace")
    if takes_manifests:
        pairs = list(_paired(targets, patches))
    else:
        body = _one_patch(patches, patch_type)
        pairs = [(target, body) for target in targets]

    results, sent = [], []
    for target, body in pairs:
        try:
            schema = functools.partial(schema_of, target.value["apiVersion"], target.value["kind"])
            results.append(_patched(patch_type, target.value, body, schema))
            if too_deep(results[-1]):
                raise PatchError(f"the result is {TOO_DEEP}")
            if output == "patch":
                is_apply = patch_type == "apply"
                sent.append(
                    engine.create_apply_patch(target.value, body, schema()).patch if is_apply else body
                )
        except PatchError as error:
            message = f"{Identity.of(target.value)}: {error}"
            note("error", Problem(message, target.source, target.line(error.path)), err=True)
            click.get_current_context().exit(1)

    if output == "patch":
        print_data("".join(manifests.to_json(body, indent=0) for body in sent))
    elif output == "diff":
        _print_diffs([target.value for target, _ in pairs], results)
    else:
        shown = (
            results if show_managed_fields or takes_manifests else [*map(_without_managed_fields, results)]
        )
        print_objects(shown, output, as_list=len(shown) != 1)


def _without_managed_fields(obj: JsonObject) -> JsonObject:
    match obj:
        case {"metadata": {"managedFields": _, **others}}:
            return obj | {"metadata": others}
    return obj


def _patched(patch_type: str, obj: JsonObject, body: Json, schema: Callable[[], Schema | None]) -> Json:
    match patch_type:
        case "strategic" if schema() is None:
            raise PatchError(
                "this kind is not built in, so it has no merge keys; give --crd, or use --type merge"
            )
        case "strategic":
            return engine.strategic_merge(obj, body, schema())
        case "merge":
            return engine.merge_patch(obj, body)
        case "json":
            return engine.json_patch(obj, body)
        case "apply":
            return engine.apply(obj, body, schema())
        case _:
            return engine.replace(obj, body)


def _read_patches(text: str | None, patch_file: str | None) -> list[Document]:
    if patch_file is not None and text is None:
        data, source = manifests.read_bytes(patch_file), manifests.source_name(patch_file)
    elif text is not None and patch_file is None:
        data, source = os.fsencode(text), "--patch"
    else:
        raise click.UsageError("give the patch with either -p or --patch-file")
    if not (patches := manifests.read_values(data, source)):
        raise InputError(Problem("the patch is empty", source))
    return patches


def _one_patch(patches: Sequence[Document], patch_type: str) -> Json:
    first, *others = patches
    if others:
        raise InputError(others[0].problem("a patch is one document; merge them, or patch twice"))
    if patch_type == "json" and not isinstance(first.value, list):
        raise InputError(first.problem("a JSON patch is a list of operations; for a map, use another --type"))
    if patch_type != "json" and not isinstance(first.value, dict):
        remedy = "; for a list of operations, use --type json" if isinstance(first.value, list) else ""
        raise InputError(first.problem(f"a {patch_type} patch is a map{remedy}"))
    return first.value


def _paired(live: Sequence[Document], patches: Sequence[Document]) -> Iterator[tuple[Document, Json]]:
    """Each manifest with its live object. A manifest may leave out the namespace."""
    wanted = manifests.checked_objects(
        [item for document in patches for item in manifests.objects_in(document)]
    )
    if len(live) == len(wanted) == 1:  # if they are different objects, the engine says how
        yield live[0], wanted[0].value
        return
    candidates: dict[Identity, list[Document]] = {}
    for document in live:
        identity = Identity.of(document.value)
        for key in {identity, identity._replace(namespace="")}:
            candidates.setdefault(key, []).append(document)
    for manifest in wanted:
        identity = Identity.of(manifest.value)
        found = candidates.get(identity, [])
        if len(found) != 1:
            raise InputError(manifest.problem(f"-f must hold one live {identity}, but it holds {len(found)}"))
        yield found[0], manifest.value


def _schemas(crds: Sequence[Document]) -> _SchemaOf:
    @functools.cache
    def schema_of(api_version: str, kind: str) -> Schema | None:
        group, _, version = api_version.rpartition("/")
        for crd in crds:
            match crd.value:
                case {"spec": {"group": its_group, "names": {"kind": its_kind}}}:
                    if (its_group, its_kind) == (group, kind):
                        try:
                            return Schema.from_crd(crd.value, version)
                        except PatchError as error:
                            raise InputError(crd.problem(error.reason, *error.path)) from None
        return engine.schema_for(api_version, kind)

    return schema_of


def _print_diffs(objects: Sequence[JsonObject], results: Sequence[JsonObject]) -> None:
    from kubegraft.simulation import diffs

    for before, after in zip(objects, results, strict=True):
        if lines := diffs.diff_lines(*diffs.without_secrets(before, after)):
            heading(Identity.of(before))
            print_diff(lines)
