"""Seeded manifests that an API server accepts, and what the real kubectl sends for them."""

import json
import random
import re

from tests.harness.objects import crd

WIDGET_CRD = crd("patch.test", "Widget")

_TEXTS = ["a", "b", "<b> & é\u2028\x7f\b", 'say "hi"\n', "🙂"]
_NUMBERS = [0, 1, -3, 2**53, 0.5, 1e-7, 1.5e-5, 1e21, 1.25e30]
_ABSENT = object()


class Manifests:
    """Each call of `draw` gives another version of one object."""

    def __init__(self, seed, namespace):
        self.random = random.Random(seed)
        kinds = [
            ("apps/v1", "Deployment", "deployments", self._deployment),
            ("v1", "Service", "services", self._service),
            ("apps/v1", "DaemonSet", "daemonsets", self._workload),
            ("patch.test/v1", "Widget", "widgets", self._widget),
            ("batch/v1", "CronJob", "cronjobs", self._cron_job),
            ("v1", "ConfigMap", "configmaps", self._config_map),
            ("v1", "ServiceAccount", "serviceaccounts", self._service_account),
            ("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets", self._disruption_budget),
            ("rbac.authorization.k8s.io/v1", "ClusterRole", "clusterroles", self._cluster_role),
        ]
        self.api_version, self.kind, plural, self._body = kinds[seed % len(kinds)]
        self.name, self._namespace = f"{namespace}-{seed}", namespace
        prefix = "/api/v1" if self.api_version == "v1" else f"/apis/{self.api_version}"
        scope = "" if self.kind == "ClusterRole" else f"/namespaces/{namespace}"
        self.path = f"{prefix}{scope}/{plural}/{self.name}"

    def draw(self):
        metadata = self._optional(
            namespace=self._namespace,
            labels=self._labels(),
            annotations={key: self._pick(*_TEXTS) for key in self._few("a", "x.io/b", "c")},
            finalizers=self._few("x.io/a", "x.io/b", "x.io/c", "x.io/d", repeat=True),
            creationTimestamp=None,
        )
        identity = {"apiVersion": self.api_version, "kind": self.kind}
        return identity | {"metadata": metadata | {"name": self.name}} | self._body()

    def _pick(self, *choices):
        return self.random.choice(choices)

    def _few(self, *choices, repeat=False, at_least=0):
        few = [choice for choice in choices if self.random.random() < 0.6] or list(choices[:at_least])
        if repeat and few and self.random.random() < 0.2:
            few.append(self._pick(*few))
        if self.random.random() < 0.4:
            self.random.shuffle(few)
        return few

    def _optional(self, **fields):
        drawn = {
            key: self.random.choices([value, _ABSENT, None], [14, 5, 1])[0] for key, value in fields.items()
        }
        return {key: value for key, value in drawn.items() if value is not _ABSENT}

    def _labels(self):
        return {key: self._pick("x", "y") for key in self._few("a", "b", "x.io/c")}

    def _container(self, name):
        return {"name": name, "image": self._pick("one", "two")} | self._optional(
            args=self._few("-a", "-b", "-c"),
            env=[
                {"name": key} | self._optional(value=self._pick(*_TEXTS))
                for key in self._few("A", "B", "C", "D", repeat=True)
            ],
            ports=[
                {"containerPort": port} | self._optional(protocol=self._pick("TCP", "UDP"))
                for port in self._few(53, 80, 443, 8080, repeat=True)
            ],
            resources=self._optional(
                limits={key: self._pick("1", "2") for key in self._few("cpu", "memory")}
            ),
        )

    def _template(self, **spec):
        sources = [{"emptyDir": {}}, {"configMap": {"name": "c"}}, {"secret": {"secretName": "s"}}]
        spec |= self._optional(
            volumes=[{"name": name} | self._pick(*sources) for name in self._few("u", "v", "w")],
            tolerations=[{"key": key, "operator": "Exists"} for key in self._few("gpu", "spot")],
            imagePullSecrets=[{"name": name} for name in self._few("p", "q", "r", repeat=True)],
            nodeSelector=self._labels(),
            activeDeadlineSeconds=None,
        )
        spec["containers"] = [self._container(name) for name in self._few("app", "log", "proxy", at_least=1)]
        return {"metadata": {"labels": self._labels() | {"app": "it"}}, "spec": spec}

    def _workload(self, **spec):
        return {"spec": spec | {"selector": {"matchLabels": {"app": "it"}}, "template": self._template()}}

    def _deployment(self):
        rolling = {"type": "RollingUpdate"} | self._optional(rollingUpdate={"maxSurge": self._pick(1, "50%")})
        spec = self._optional(
            replicas=self._pick(1, 2), strategy=self._pick(rolling, {"type": "Recreate"}, {})
        )
        return self._workload(**spec) | self._optional(status={"replicas": 7})

    def _cron_job(self):
        job = {"template": self._template(restartPolicy="Never")}
        return {"spec": {"schedule": self._pick("@daily", "@hourly"), "jobTemplate": {"spec": job}}}

    def _service(self):
        ports = [
            {"name": f"{protocol.lower()}-{port}", "port": port, "protocol": protocol}
            | self._optional(targetPort=self._pick(1, "web"))
            for port, protocol in self._few((80, "TCP"), (53, "TCP"), (53, "UDP"), (443, "TCP"), at_least=1)
        ]
        return {"spec": {"ports": ports} | self._optional(selector=self._labels())}

    def _config_map(self):
        return self._optional(data={key: self._pick(*_TEXTS) for key in self._few("a", "b", "c.txt")})

    def _service_account(self):
        return self._optional(
            secrets=[{"name": name} for name in self._few("a", "b", "c", "d", repeat=True)],
            imagePullSecrets=[{"name": name} for name in self._few("p", "q")],
            automountServiceAccountToken=self._pick(True, False),
        )

    def _disruption_budget(self):
        selector = self._optional(matchLabels=self._labels())
        return {"spec": self._optional(selector=selector, minAvailable=self._pick(1, "10%"))}

    def _cluster_role(self):
        rules = [{"apiGroups": [""], "resources": [name], "verbs": ["get"]} for name in self._few("a", "b")]
        return self._optional(rules=rules)

    def _widget(self, depth=3):
        def value():
            scalar = self._pick(*_TEXTS, *_NUMBERS, True, None)
            return (
                self._pick(scalar, self._widget(depth - 1), [self._widget(depth - 1)], [scalar])
                if depth
                else scalar
            )

        return {key: value() for key in self._few("spec", "size")}


def patches_sent(plane, *arguments, input=None):
    """Runs kubectl, and gives the type and body of each PATCH that it sent, by the object's name."""
    log = plane.kubectl(*arguments, "-v=9", input=input, check=False).stderr
    request = r'"Request Body" body=(".*")\n.*"Request" curlCommand=<\n\tcurl -v -XPATCH (.*)'
    sent = {}
    for body, command in re.findall(request, log):
        name = re.search(r"/([\w-]+)\?", command)[1]
        patch_type = "strategic" if "strategic-merge-patch" in command else "merge"
        sent[name] = patch_type, json.loads(_unquote(body))
    return sent


def _unquote(go_string):
    return json.loads(re.sub(r"\\(\\|x(..))", lambda m: rf"\u00{m[2]}" if m[2] else m[0], go_string))
