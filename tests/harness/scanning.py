"""A namespace to run `scan` in."""

import itertools
import json

from kubegraft.cluster.client import resource_path
from tests.cli.commands import kubegraft, write

_numbers = itertools.count()


class Namespace:
    def __init__(self, control_plane):
        self.plane = control_plane
        self.name = f"scan-{next(_numbers):02}"
        self.config_maps = f"/api/v1/namespaces/{self.name}/configmaps"
        control_plane.create_namespace(self.name, {"env": "scanned"})

    def create(self, *objects):
        """Returns the last, as it is stored."""
        for obj in objects:
            path = resource_path(obj["apiVersion"], f"{obj['kind'].lower()}s", self.name)
            reply = self.plane.api("POST", path, obj)
            assert reply.ok, reply.text
        return reply.json()

    def add(self, name, **labels):
        body = {"metadata": {"name": name, "labels": labels}, "data": {"password": "hunter2"}}
        self.plane.api("POST", self.config_maps, body).raise_for_status()

    def labels(self, name):
        return self.plane.api("GET", f"{self.config_maps}/{name}").json()["metadata"].get("labels", {})

    def relabel(self, name, **labels):
        patch, merge = {"metadata": {"labels": labels}}, "application/merge-patch+json"
        self.plane.api("PATCH", f"{self.config_maps}/{name}", patch, content_type=merge).raise_for_status()

    def scan(self, policies, flags="", input=None):
        write("p.yaml", *policies)
        return kubegraft(
            f"scan --kubeconfig {self.plane.kubeconfig} --policies p.yaml -n {self.name} {flags}", input
        )

    def found(self, policies, flags=""):
        """Each finding, as `Kind/name result policy`, and the kind of a next object that it is about."""
        return [
            f"{item['kind']}/{item['name']} {each['result']} {each['policy']} {each.get('next', '')}".strip()
            for item in json.loads(self.scan(policies, f"-o json {flags}").stdout)["items"]
            for each in item["findings"]
        ]

    def reader(self):
        """The flag for an account that may only read ConfigMaps here."""
        self.plane.kubectl("create", "role", "r", "-n", self.name, "--verb=get,list", "--resource=configmaps")
        self.plane.kubectl(
            "create", "rolebinding", "r", "-n", self.name, "--role=r", f"--serviceaccount={self.name}:default"
        )
        token = self.plane.kubectl("create", "token", "default", "-n", self.name).stdout
        return f"--kubeconfig {self.plane.write_kubeconfig(self.name, token.strip())}"
