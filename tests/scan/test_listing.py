import pytest

from kubegraft.cluster.client import Client
from kubegraft.cluster.lookup import ClusterLookup
from kubegraft.cluster.options import ClusterConfig
from kubegraft.scan.listing import Selection, live_objects
from tests.harness.control_plane import ControlPlane
from tests.harness.processes import wait_until
from tests.harness.scanning import Namespace


@pytest.mark.slow
def test_a_scan_outlasts_the_snapshot_that_it_began_with():
    with ControlPlane("--etcd-compaction-interval=1s", "--watch-cache=false") as plane:
        space, names = Namespace(plane), [f"c{number:03}" for number in range(201)]
        for name in names:
            space.add(name)
        client = Client(ClusterConfig(kubeconfig=str(plane.kubeconfig)))
        (resource,) = (each for each in ClusterLookup(client).resources("") if each.kind == "ConfigMap")
        objects = live_objects(resource, Selection(space.name, (), ""), client, lambda *_: None)
        first = next(objects)
        token = plane.api("GET", f"{space.config_maps}?limit=1").json()["metadata"]["continue"]
        wait_until(
            lambda: not plane.api("GET", space.config_maps, params={"continue": token}).ok, "compaction", 60
        )
        assert [each["metadata"]["name"] for each in (first, *objects)] == names
        client.close()
