"""Constraints on volumes and claims."""

from collections.abc import Iterator

from kubegraft.core.fieldpaths import FieldPath
from kubegraft.core.jsonvalues import JsonObject, dig, length_kept
from kubegraft.kube.constraints.terms import (
    ANY_CONTAINER,
    FIXED,
    Conflict,
    Constraint,
    Side,
    Unresolved,
    absent,
    duplicates,
    equal,
    filled,
    lacking,
    maps,
    never,
    one_class,
    other_than,
    present,
    rule,
    select,
    some_of,
    texts,
    values,
    where,
)

_WORKLOADS = "DaemonSetSpec DeploymentSpec JobSpec ReplicaSetSpec ReplicationControllerSpec StatefulSetSpec"
_CLASS_ANNOTATION = "volume.beta.kubernetes.io/storage-class"
_FROM_FILE = "containers|initContainers.*.env.*.valueFrom.fileKeyRef"
_CERTIFICATE_FILES = "sources.*.podCertificate.credentialBundlePath|keyPath|certificateChainPath"
_BLOCK_SOURCES = ("persistentVolumeClaim", "ephemeral")


def _volume_uses(definitions: str, spec: str) -> Iterator[Constraint]:
    """These belong to the Pod's owner, since a StatefulSet's claim templates are volumes too."""
    volumes, claims = f"{spec}.volumes", "volumeClaimTemplates.*.metadata.name"
    mounts, devices = (f"{spec}.{ANY_CONTAINER}.{field}.*" for field in ("volumeMounts", "volumeDevices"))

    def without_a_volume(owner: JsonObject, uses: str) -> Iterator[tuple[FieldPath, FieldPath, JsonObject]]:
        """Each use that no claim template serves, with its volume's path and value; `{}` if there is none."""
        declared = {str(each.get("name")): (path, each) for path, each in maps(owner, f"{volumes}.*")}
        claimed = {str(name) for _, name in select(owner, claims)}
        for path, use in maps(owner, uses):
            if (name := str(use.get("name"))) not in claimed:
                yield path, *declared.get(name, ((*volumes.split("."), len(declared)), {}))

    def a_mount_needs_its_volume(owner: JsonObject) -> Iterator[Conflict]:
        if texts(owner, f"{mounts}.name") <= texts(owner, f"{volumes}.*.name"):
            return
        for path, at, volume in without_a_volume(owner, mounts):
            if not volume:
                yield (
                    Side(path),
                    Side(at, FIXED),
                    Side(("volumeClaimTemplates", len(select(owner, claims))), FIXED),
                )

    def new_mounts_have_volumes(owner: JsonObject, earlier: JsonObject) -> bool:
        old, new = dig(earlier, *volumes.split(".")), dig(owner, *volumes.split("."))
        if old and old is not new and not length_kept(old, new if type(new) is list else []):
            return False
        if owner.get("volumeClaimTemplates") is not earlier.get("volumeClaimTemplates"):
            return False
        used, names = texts(owner, f"{mounts}.name", earlier), f"{volumes}.*.name"
        return used <= texts(owner, names, earlier) or used <= texts(owner, names)

    def a_device_needs_a_claim(owner: JsonObject) -> Iterator[Conflict]:
        for path, at, volume in without_a_volume(owner, devices):
            if volume.keys().isdisjoint(_BLOCK_SOURCES):
                sources = [Side((*at, source), FIXED) for source in _BLOCK_SOURCES]
                yield Side(path), *sources, Side(("volumeClaimTemplates", len(select(owner, claims))), FIXED)

    gone = (absent(f"{volumes}.*.name"), absent(claims))
    for_mounts = rule(definitions, f"{mounts}.name")(a_mount_needs_its_volume)
    yield for_mounts._replace(
        watched=for_mounts.watched + gone, unresolved=Unresolved.ALLOW, is_harmless=new_mounts_have_volumes
    )
    for_devices = rule(definitions, devices)(a_device_needs_a_claim)
    sources = absent(f"{volumes}.*.{'|'.join(_BLOCK_SOURCES)}")
    yield for_devices._replace(watched=(*for_devices.watched, *gone, sources))


@rule("Pod", "spec.volumes.*.ephemeral|persistentVolumeClaim")
def _an_ephemeral_volume_keeps_its_claim(pod: JsonObject) -> Iterator[Conflict]:
    """Kubernetes names that claim after the Pod and the volume."""
    if name := dig(pod, "metadata", "name"):
        volumes = maps(pod, "spec.volumes.*")
        own = {f"{name}-{each.get('name')}": path for path, each in volumes if "ephemeral" in each}
        for path, volume in volumes if own else ():
            if other := own.get(str(dig(volume, "persistentVolumeClaim", "claimName"))):
                yield Side(path, FIXED), Side(other, FIXED)


@rule("PodSpec")
def _a_file_of_variables_is_in_an_empty_dir(spec: JsonObject) -> Iterator[Conflict]:
    if not values(spec, _FROM_FILE):
        return
    volumes = {str(each.get("name")): (path, each) for path, each in maps(spec, "volumes.*")}
    for path, name in select(spec, f"{_FROM_FILE}.volumeName"):
        at, volume = volumes.get(str(name), (("volumes", len(volumes)), {}))
        if "emptyDir" not in volume and len(volume) != 1:  # one with no source becomes an emptyDir
            yield Side(path[:4]), Side((*at, "emptyDir") if volume else at, FIXED)


@rule("ProjectedVolumeSource", "sources")
def _a_path_is_projected_once(volume: JsonObject) -> Iterator[Conflict]:
    """A source goes with its last item, since one with no items would project all its keys."""
    files = [
        (path if len(items) > 1 else path[:2], dig(item, "path"))
        for at, items in select(volume, "sources.*.configMap|downwardAPI|secret.items")
        if type(items) is list
        for path, item in (((*at, index), each) for index, each in enumerate(items))
    ]
    for fields in ("sources.*.clusterTrustBundle.path", _CERTIFICATE_FILES):
        files += [(path[:2], name) for path, name in select(volume, fields)]
    for pair in duplicates(files):
        yield tuple(map(Side, pair))


@rule("PersistentVolumeClaimSpec", "dataSource|dataSourceRef")
def _one_data_source(spec: JsonObject) -> Iterator[Conflict]:
    """Kubernetes copies either of the two fields to the other."""
    source, reference = spec.get("dataSource"), spec.get("dataSourceRef")
    fields = ("apiGroup", "kind", "name", "namespace")
    if source and reference and any(dig(source, each) != dig(reference, each) for each in fields):
        yield Side(("dataSource",)), Side(("dataSourceRef",))


CONSTRAINTS = [
    never(
        "TypedLocalObjectReference TypedObjectReference",
        "a reference needs a kind and a name",
        present(""),
        lacking("kind|name"),
    ),
    *(
        never(
            "PersistentVolumeClaimSpec",
            "only a claim is in the core group",
            present(field),
            lacking(f"{field}.apiGroup"),
            other_than(f"{field}.kind", "PersistentVolumeClaim", None, instead=FIXED),
        )
        for field in ("dataSource", "dataSourceRef")
    ),
    some_of("DownwardAPIVolumeFile", "fieldRef resourceFieldRef"),
    _an_ephemeral_volume_keeps_its_claim,
    _a_file_of_variables_is_in_an_empty_dir._replace(
        watched=(present(f"{_FROM_FILE}.volumeName"), absent("volumes.*.emptyDir"))
    ),
    *_volume_uses("Pod", "spec"),
    *_volume_uses(_WORKLOADS, "template.spec"),
    _a_path_is_projected_once,
    _one_data_source,
    # The API server accepts two, but the annotation's class is the one that is used.
    one_class("PersistentVolumeClaim", "one storage class", _CLASS_ANNOTATION, "storageClassName"),
    never(
        "PersistentVolumeClaimSpec PersistentVolumeSpec",
        "ReadWriteOncePod stands alone",
        equal("accessModes.*", "ReadWriteOncePod"),
        other_than("accessModes.*", "ReadWriteOncePod"),
    ),
    *(
        never(
            "PersistentVolumeClaimSpec",
            "a claim is in the core group",
            filled(f"{field}.apiGroup"),
            equal(f"{field}.kind", "PersistentVolumeClaim", instead=FIXED),
        )
        for field in ("dataSource", "dataSourceRef")
    ),
    never("FCVolumeSource", "one way to name a disk", filled("targetWWNs"), filled("wwids")),
    never("FCVolumeSource", "a target needs a LUN", filled("targetWWNs", FIXED), absent("lun")),
    never("FlockerVolumeSource", "one way to name a dataset", filled("datasetName"), filled("datasetUUID")),
    never(
        "ISCSIVolumeSource",
        "CHAP needs a Secret",
        filled("chapAuthDiscovery|chapAuthSession"),
        absent("secretRef"),
    ),
    never(
        "AzureDiskVolumeSource",
        "a managed disk has no URL",
        equal("kind", "Managed", instead="Shared"),
        where("diskURI", lambda uri: str(uri).startswith("https://"), FIXED),
    ),
    never(
        "AzureDiskVolumeSource",
        "only a managed disk is in a subscription",
        other_than("kind", "Managed", instead="Managed"),
        where("diskURI", lambda uri: str(uri).startswith("/subscriptions/"), FIXED),
    ),
]
