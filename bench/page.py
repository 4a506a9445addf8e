"""Rewrites the marked parts of docs/performance.md, and its chart."""

import platform
import re
from datetime import date
from importlib.metadata import version
from pathlib import Path

import psutil

from bench import chart, tables
from bench.figures import Comparison, Load
from bench.patching import output_of
from tests.harness.docs import ROOT
from tests.harness.tools import tool

PAGE = ROOT / "docs" / "performance.md"


def write(figures, plan):
    loads = [each for each in figures if type(each) is Load]
    shown = [each for each in figures if type(each) is not Load] + loads[:2]  # one race shows the pattern
    PAGE.write_text(filled(PAGE.read_text(), tables.render(shown) | {"setting": _setting(plan)}))
    PAGE.with_suffix(".svg").write_text(chart.draw([each for each in figures if type(each) is Comparison]))


def write_scale(readings):
    PAGE.write_text(filled(PAGE.read_text(), {"scale": tables.render(readings)["reading"]}))


def filled(text, parts):
    """Puts each part between `<!-- its name -->` and the next `<!-- end -->`."""
    return re.sub(
        rf"(<!-- ({'|'.join(parts)}) -->).*?(<!-- end -->)",
        lambda found: f"{found[1]}\n\n{parts[found[2]]}\n\n{found[3]}",
        text,
        flags=re.DOTALL,
    )


def _setting(plan):
    def version_of(name, *arguments):
        return name + " " + re.search(r"\d+\.\d+\.\d+", output_of(tool(name), *arguments))[0]

    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    programs = [
        f"Python {platform.python_version()}",
        version_of("opa", "version"),
        version_of("kube-apiserver", "--version"),
        version_of("kubectl", "version", "--client"),
        *(f"{name} {version(name)}" for name in ("jsonpatch", "gunicorn")),
    ]
    return (
        f"- Command: `make bench ARGS=--write`, on {date.today()}, with {plan.rounds} rounds"
        f" of {plan.seconds:g} s\n"
        f"- Hardware: {psutil.cpu_count()} cores of {model[1] if model else platform.machine()},"
        f" {psutil.virtual_memory().total / (1 << 30):.0f} GiB, {platform.system()}\n"
        f"- Programs: {', '.join(programs)}"
    )
