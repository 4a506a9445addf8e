"""The users and groups that Kubernetes itself names."""

AUTHENTICATED = "system:authenticated"
UNAUTHENTICATED = "system:unauthenticated"
ANONYMOUS = "system:anonymous"

CONTROLLER_MANAGER = "system:kube-controller-manager"
NODES = "system:nodes"
CONTROL_PLANE_USERS = frozenset({CONTROLLER_MANAGER, "system:kube-scheduler"})
CONTROL_PLANE_GROUPS = frozenset({NODES, "system:serviceaccounts:kube-system"})


def controller_account(controller: str) -> str:
    """The user as whom a built-in controller, such as `deployment`, writes."""
    return f"system:serviceaccount:kube-system:{controller}-controller"
