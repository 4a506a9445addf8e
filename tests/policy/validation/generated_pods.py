"""Valid Pods that vary every field which a Pod Security check reads."""

_CAPABILITIES = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
    "NET_RAW",
    "NET_ADMIN",
    "SYS_TIME",
    "ALL",
    "CAP_CHOWN",
    "chown",
]
SYSCTLS = ["kernel.shm_rmid_forced", "kernel/shm_rmid_forced", "kernel.msgmax", "net.core.somaxconn"] + [
    f"net.ipv4.{name}"
    for name in [
        "ip_local_port_range",
        "tcp_syncookies",
        "ping_group_range",
        "ip_unprivileged_port_start",
        "tcp_rmem",
        "ip_local_reserved_ports",
        "tcp_keepalive_time",
        "tcp_fin_timeout",
        "tcp_keepalive_intvl",
        "tcp_keepalive_probes",
        "tcp_wmem",
        "tcp_slow_start_after_idle",
        "tcp_notsent_lowat",
    ]
]
_SELINUX_TYPES = ["", "container_t", "container_init_t", "container_kvm_t", "container_engine_t", "spc_t"]
_PROFILES = [
    {"type": "RuntimeDefault"},
    {"type": "Unconfined"},
    {"type": "Localhost", "localhostProfile": "p"},
]
_APPARMOR = "container.apparmor.security.beta.kubernetes.io/"
_CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
_VOLUMES = [
    {},
    {"emptyDir": {}},
    {"configMap": {"name": "a"}},
    {"secret": {"secretName": "a"}},
    {"downwardAPI": {}},
    {"projected": {"sources": []}},
    {"csi": {"driver": "a.test"}},
    {"persistentVolumeClaim": {"claimName": "a"}},
    {"ephemeral": {"volumeClaimTemplate": {"spec": _CLAIM}}},
    {"image": {"reference": "a"}},
    *[{"hostPath": {"path": "/a"}}] * 4,
    {"nfs": {"server": "a", "path": "/a"}},
    {"gitRepo": {"repository": "a"}},
    {"iscsi": {"targetPortal": "a", "iqn": "iqn.2001-04.com.example:a", "lun": 0}},
    {"fc": {"wwids": ["a"]}},
    {"flexVolume": {"driver": "a"}},
    {"cephfs": {"monitors": ["a"]}},
    {"rbd": {"monitors": ["a"], "image": "a"}},
    {"glusterfs": {"endpoints": "a", "path": "a"}},
    {"awsElasticBlockStore": {"volumeID": "a"}},
    {"gcePersistentDisk": {"pdName": "a"}},
    {"azureFile": {"secretName": "a", "shareName": "a"}},
    {"cinder": {"volumeID": "a"}},
    {"vsphereVolume": {"volumePath": "a"}},
    {"portworxVolume": {"volumeID": "a"}},
]


class PodMaker:
    """Starts from a Pod that is `restricted`, and strays from it in a few places or in many."""

    def __init__(self, random):
        self._random = random
        self._rate = random.choice([0.02, 0.05, 0.1, 0.3])
        self._os = random.choice([None, None, None, "linux", "windows"])
        self._host_process = self._os != "linux" and self._strays()
        self._host_network = self._host_process or self._pick(None, False, True)
        self._host_users = (
            None if self._os == "windows" or self._host_network else random.choice([None, True, False])
        )
        self._sets_it_on_the_pod = random.random() < 0.5
        self._ports = iter(range(8000, 9000))

    def pod(self):
        spec = {
            "os": self._os and {"name": self._os},
            "hostNetwork": self._host_network,
            "hostUsers": self._host_users,
            "securityContext": self._pod_context(),
            "volumes": [
                {"name": f"v{number}", **self._random.choice(_VOLUMES)}
                for number in range(3)
                if self._strays()
            ],
        }
        if self._os != "windows" and self._host_users is not False:
            spec["hostPID"] = self._pick(None, False, True)
            spec["hostIPC"] = (
                None if spec["securityContext"].get("sysctls") else self._pick(None, False, True)
            )
        annotations = {"note": "unconfined"}
        for field, counts in (
            ("containers", [1, 1, 3]),
            ("initContainers", [0, 0, 2]),
            ("ephemeralContainers", [0, 0, 0, 2]),
        ):
            names = [f"{field[0]}{number}" for number in range(self._random.choice(counts))]
            spec[field] = [self._container(name, field) for name in names]
            for container in spec[field]:
                is_free = "appArmorProfile" not in container["securityContext"] | spec["securityContext"]
                if is_free and field != "ephemeralContainers" and self._strays():
                    profiles = ["", "runtime/default", "localhost/p", "unconfined"]
                    annotations[_APPARMOR + container["name"]] = self._random.choice(profiles)
        if "seccompProfile" not in spec["securityContext"] and self._strays():
            annotations["seccomp.security.alpha.kubernetes.io/pod"] = "unconfined"
        metadata = {"name": "web", "annotations": annotations}
        return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": _given(spec)}

    def _strays(self):
        return self._random.random() < self._rate

    def _pick(self, usual, *others):
        return self._random.choice([usual, *others]) if self._strays() else usual

    def _some(self, choices):
        return self._random.sample(choices, self._random.choice([0, 1, 1, 1, 3]))

    def _shared_context(self, *, is_set_here):
        """The fields that a container inherits from its Pod."""
        context = {"runAsNonRoot": self._pick(is_set_here or None, None, True, False)}
        if self._os != "linux":
            host_process = self._host_process or self._pick(None, False)
            if host_process is not None and (is_set_here or (self._host_process and self._strays())):
                context["windowsOptions"] = {"hostProcess": host_process}
        if self._os != "windows":
            selinux = [{"type": each} for each in _SELINUX_TYPES]
            selinux += [{"user": "u"}, {"role": "r"}, {"level": "s0", "user": ""}]
            context |= {
                "runAsUser": self._pick(None, 0, 1000),
                "runAsGroup": self._pick(None, 0),
                "seccompProfile": self._pick(_PROFILES[0] if is_set_here else None, None, *_PROFILES),
                "appArmorProfile": self._pick(None, *_PROFILES),
                "seLinuxOptions": self._pick(None, *selinux),
            }
        return context

    def _pod_context(self):
        context = self._shared_context(is_set_here=self._sets_it_on_the_pod)
        if self._os != "windows" and not self._host_network and self._random.random() < 0.3:
            context["sysctls"] = [{"name": name, "value": "1"} for name in self._some(SYSCTLS)]
        return _given(context)

    def _container(self, name, field):
        context = self._shared_context(is_set_here=not self._sets_it_on_the_pod)
        if self._os != "windows":
            capabilities = {
                "drop": self._pick(["ALL"], None, ["all"], ["NET_RAW"], ["NET_RAW", "ALL"]),
                "add": self._pick(None, ["NET_BIND_SERVICE"], *(self._some(_CAPABILITIES) for _ in range(4))),
            }
            context |= {
                "capabilities": self._pick(_given(capabilities), None),
                "privileged": self._pick(None, False, True),
                "procMount": self._pick(None, "Default", *["Unmasked"] * 2 * (self._host_users is False)),
            }
            context["allowPrivilegeEscalation"] = (
                None if context["privileged"] else self._pick(False, None, True)
            )
        container = {"name": name, "image": "a", "securityContext": _given(context)}
        if field == "ephemeralContainers":
            return container
        if self._strays():
            port = next(self._ports)
            container["ports"] = [{"containerPort": port, "hostPort": self._random.choice([0, port])}]
        if field == "containers" or self._random.random() < 0.5:
            container["restartPolicy"] = "Always" if field == "initContainers" else None
            container |= {f"{each}Probe": self._handler() for each in ("liveness", "readiness", "startup")}
            container["lifecycle"] = _given({each: self._handler() for each in ("postStart", "preStop")})
        return _given(container)

    def _handler(self):
        if not self._strays():
            return None
        host = self._random.choice([{}, {"host": ""}, {"host": "127.0.0.1"}])
        return {self._random.choice(["httpGet", "tcpSocket"]): {"port": 80, **host}}


def _given(fields):
    return {name: value for name, value in fields.items() if value is not None}
