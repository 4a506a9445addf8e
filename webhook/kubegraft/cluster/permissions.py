"""What the API server's own authorizers, such as RBAC, say."""

from kubegraft.authz.actions import Action
from kubegraft.cluster.client import Client, resource_path


def is_authorized(client: Client, action: Action, name: str) -> bool:
    target = action.target
    assert not isinstance(target, str)
    attributes = {
        "verb": action.verb,
        "namespace": target.namespace,
        "group": target.api_group,
        "resource": target.resource,
        "subresource": action.subresource,
        "name": name,
    }
    spec = {"user": action.user.username, "groups": action.user.groups, "resourceAttributes": attributes}
    review = client.create(resource_path("authorization.k8s.io/v1", "subjectaccessreviews"), {"spec": spec})
    return bool(review["status"]["allowed"])
