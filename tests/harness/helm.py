"""The real helm, on this repository's chart."""

import json
import subprocess

import yaml

from tests.harness.docs import ROOT
from tests.harness.tools import tool

CHART = ROOT / "charts" / "kubegraft"


def helm(*arguments, values=None, version=None, environment=None, check=True):
    """`values` go in as a values file."""
    result = subprocess.run(
        [tool("helm", version), *map(str, arguments), *([] if values is None else ["--values=-"])],
        input=json.dumps(values),
        capture_output=True,
        text=True,
        timeout=360,
        env=environment,
    )
    if check and result.returncode:
        raise RuntimeError(f"helm {' '.join(map(str, arguments))} failed:\n{result.stdout}{result.stderr}")
    return result


def template(values=None, *, name="kubegraft", namespace="kubegraft", **options):
    arguments = ["template", name, CHART, f"--namespace={namespace}", "--kube-version=1.30.0"]
    return helm(*arguments, values=values, **options)


def render(values=None, **options):
    """The chart's objects, by `Kind/name`."""
    objects = filter(None, yaml.safe_load_all(template(values, **options).stdout))
    return {f"{obj['kind']}/{obj['metadata']['name']}": obj for obj in objects}
