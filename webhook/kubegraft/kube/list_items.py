"""What the items of some lists mean, beyond their fields. This file is only data."""

#: By definition: the fields that make an item cover less, or something else, than one without them.
NARROWING = {
    "Toleration": ("key", "value", "effect"),
    "EnvFromSource": ("prefix",),
    "PodAffinityTerm": ("namespaces", "namespaceSelector"),
    "PolicyRule": ("resourceNames",),
    "NetworkPolicyIngressRule": ("from", "ports"),
    "NetworkPolicyEgressRule": ("to", "ports"),
    "NetworkPolicyPeer": ("podSelector", "namespaceSelector"),
    "NetworkPolicyPort": ("port", "endPort"),
    "IPBlock": ("except",),
    "IngressRule": ("host",),
}

#: By a list's field: where an item names its source. Its other fields mean something only for that source.
SOURCES = {
    "volumeMounts": (("name",),),
    "volumes": (("configMap", "name"), ("secret", "secretName")),
}
