"""Constraints of a Pod's operating system, namespaces and security profiles."""

from collections.abc import Iterator

from kubegraft.core.fieldpaths import FieldPath
from kubegraft.core.jsonvalues import Json, JsonObject, dig
from kubegraft.kube.constraints import APPARMOR_PREFIX
from kubegraft.kube.constraints.terms import (
    ANY_CONTAINER,
    FIXED,
    Conflict,
    Constraint,
    Side,
    absent,
    annotation,
    equal,
    filled,
    maps,
    never,
    no_such_container,
    other_than,
    present,
    rule,
)

_CONTEXT = f"{ANY_CONTAINER}.securityContext"
_LINUX = "appArmorProfile|runAsGroup|runAsUser|seLinuxOptions|seccompProfile"
_LINUX_POD = "fsGroup|fsGroupChangePolicy|seLinuxChangePolicy|supplementalGroupsPolicy"
_LINUX_CONTAINER = "allowPrivilegeEscalation|capabilities|privileged|procMount|readOnlyRootFilesystem"
_WINDOWS = equal("os.name", "windows", instead=FIXED)
_HOST_PROCESS = ("securityContext", "windowsOptions", "hostProcess")
_SYSCTLS = {"hostNetwork": ("net.",), "hostIPC": ("kernel.shm", "kernel.msg", "kernel.sem", "fs.mqueue.")}

_POD_SECCOMP = "seccomp.security.alpha.kubernetes.io/pod"
_SECCOMP = "container.seccomp.security.alpha.kubernetes.io/"


@rule("PodSpec", "hostNetwork|hostIPC", "securityContext.sysctls")
def _no_sysctl_of_a_host_namespace(spec: JsonObject) -> Iterator[Conflict]:
    for field, prefixes in _SYSCTLS.items():
        for path, sysctl in maps(spec, "securityContext.sysctls.*") if spec.get(field) else ():
            if str(sysctl.get("name")).replace("/", ".").startswith(prefixes):
                yield Side(path), Side((field,))


@rule("PodSpec", "hostNetwork", _HOST_PROCESS, f"{_CONTEXT}.windowsOptions.hostProcess")
def _host_processes_are_all_or_none(spec: JsonObject) -> Iterator[Conflict]:
    """And they need the host's network. No container is made a host process to suit another."""
    for_pod = dig(spec, *_HOST_PROCESS)
    own = {(*path, *_HOST_PROCESS): dig(each, *_HOST_PROCESS) for path, each in maps(spec, ANY_CONTAINER)}
    on = [path for path, value in {_HOST_PROCESS: for_pod, **own}.items() if value]
    if not on:
        return
    off: list[FieldPath] = [path for path, value in own.items() if value is False]
    if for_pod is False:
        off.append(_HOST_PROCESS)
    elif not for_pod:
        off += [path[:2] for path, value in own.items() if value is None]
    if not spec.get("hostNetwork"):
        off.append(("hostNetwork",))
    for path in on if off else ():
        # An explicit `false` only repeats the default, so it can go if the Pod's own setting is to hold.
        is_repeat = for_pod and off[0][-1] == "hostProcess"
        is_added = type(off[0][-1]) is int  # a host process is not made an ordinary one to let another in
        yield (
            Side(off[0], None if is_repeat else FIXED),
            Side(path, FIXED if is_added else None),
            *(Side(it, FIXED) for it in (*off[1:9], _HOST_PROCESS) if it not in (path, off[0])),
        )


def _agrees(text: Json, profile: Json) -> bool:
    kind = dig(profile, "type")
    if kind == "Localhost":
        return bool(text == f"localhost/{profile.get('localhostProfile')}")
    return text in (("unconfined",) if kind == "Unconfined" else ("runtime/default", "docker/default"))


def _profile_annotations(prefix: str, field: str) -> Constraint:
    def find(pod: JsonObject) -> Iterator[Conflict]:
        annotations = dig(pod, "metadata", "annotations")
        for path, container in maps(pod, f"spec.{ANY_CONTAINER}") if type(annotations) is dict else ():
            key, profile = f"{prefix}{container.get('name')}", dig(container, "securityContext", field)
            if profile and key in annotations and not _agrees(annotations[key], profile):
                yield Side(annotation(key)), Side((*path, "securityContext", field))

    watched = (annotation(prefix), f"spec.{_CONTEXT}.{field}")
    return rule("Pod PodTemplateSpec", *watched)(find)._replace(name=f"{field} agrees with its annotation")


@rule("Pod PodTemplateSpec", annotation(_POD_SECCOMP), "spec.securityContext.seccompProfile")
def _the_pods_seccomp_agrees_with_its_annotation(pod: JsonObject) -> Iterator[Conflict]:
    if (text := dig(pod, "metadata", "annotations", _POD_SECCOMP)) is not None:
        for path, profile in maps(pod, "spec.securityContext.seccompProfile"):
            if not _agrees(text, profile):
                yield Side(annotation(_POD_SECCOMP)), Side(path)


@rule("Pod PodTemplateSpec", annotation(APPARMOR_PREFIX))
def _an_app_armor_annotation_names_a_container(pod: JsonObject) -> Iterator[Conflict]:
    keys = {f"{APPARMOR_PREFIX}{each.get('name')}" for _, each in maps(pod, f"spec.{ANY_CONTAINER}")}
    for _, annotations in maps(pod, "metadata.annotations"):
        for key in annotations:
            if key.startswith(APPARMOR_PREFIX) and key not in keys:
                yield Side(annotation(key)), *no_such_container(pod, "spec")


@rule(
    "PodTemplateSpec",
    annotation(APPARMOR_PREFIX),
    "spec.securityContext.appArmorProfile",
    f"spec.{_CONTEXT}.appArmorProfile",
)
def _an_inherited_profile_agrees_with_its_annotation(template: JsonObject) -> Iterator[Conflict]:
    """In a Pod, Kubernetes copies the annotation to the container's own field instead."""
    for path, profile in maps(template, "spec.securityContext.appArmorProfile"):
        for at, container in maps(template, f"spec.{ANY_CONTAINER}"):
            key, own = f"{APPARMOR_PREFIX}{container.get('name')}", ("securityContext", "appArmorProfile")
            text = dig(template, "metadata", "annotations", key)
            if text is not None and not dig(container, *own) and not _agrees(text, profile):
                yield Side(annotation(key)), Side(path), Side((*at, *own), FIXED)


CONSTRAINTS = [
    _an_inherited_profile_agrees_with_its_annotation,
    _no_sysctl_of_a_host_namespace,
    _host_processes_are_all_or_none,
    # Adding a container is common, and matters only in a Pod that is on the host's network.
    _host_processes_are_all_or_none._replace(
        watched=(present(f"{ANY_CONTAINER}.name"),), needs=frozenset({"hostNetwork"})
    ),
    _profile_annotations(_SECCOMP, "seccompProfile"),
    _profile_annotations(APPARMOR_PREFIX, "appArmorProfile"),
    _the_pods_seccomp_agrees_with_its_annotation,
    _an_app_armor_annotation_names_a_container._replace(
        watched=(present(annotation(APPARMOR_PREFIX)), absent(f"spec.{ANY_CONTAINER}.name"))
    ),
    never("PodSpec", "Windows: Pod settings", _WINDOWS, present("hostUsers|resources|shareProcessNamespace")),
    never("PodSpec", "Windows: host namespaces", _WINDOWS, filled("hostIPC|hostPID")),
    never("PodSpec", "Windows: Pod security", _WINDOWS, present(f"securityContext.{_LINUX}|{_LINUX_POD}")),
    never("PodSpec", "Windows: lists", _WINDOWS, filled("securityContext.supplementalGroups|sysctls")),
    never("PodSpec", "Windows: containers", _WINDOWS, present(f"{_CONTEXT}.{_LINUX}|{_LINUX_CONTAINER}")),
    *(
        never(
            "PodSpec",
            f"Linux: {name}",
            equal("os.name", "linux", instead=FIXED),
            present(f"{at}.windowsOptions"),
        )
        for name, at in (("Pod", "securityContext"), ("containers", _CONTEXT))
    ),
    never(
        "PodSpec",
        "an unmasked /proc needs a user namespace",
        equal(f"{_CONTEXT}.procMount", "Unmasked"),
        other_than("hostUsers", False, instead=False),
    ),
    never(
        "PodSpec",
        "no device in a user namespace",
        equal("hostUsers", False, instead=FIXED),
        filled(f"{ANY_CONTAINER}.volumeDevices"),
    ),
]
