"""Compiles the modules that a review spends its time in, with mypyc. The image is built with this.

    python scripts/compile.py FOLDER

FOLDER holds a copy of the `kubegraft` package. The extensions are put beside their source, and Python prefers
them to it. So never compile a checkout: its edits would no longer take effect.
"""

import contextlib
import sys
import tempfile
from pathlib import Path

from mypyc.build import mypycify
from setuptools import setup

MODULES = {
    "admission": "patched_by wording",
    "authz": "abac",
    "core": "deadline fieldpaths jsonvalues",
    "kube": "controllers quantities workloads",
    "kube/constraints": "resources terms",
    "kube/defaulting": "builtin_admission decoding",
    "patch": "differences pointer",
    "policy": "slots values",
    "policy/expressions": "conditions paths regex",
    "policy/mutation": """attribution conflicts draft earlier_defaults edits evaluator fixpoint fragments
        held_back immutability implied list_items operations positions programs steps traversal variables
        watchlist""",
    "policy/validation": """comparing compiling evaluator evidence explaining judging phrases places
        violations workloads""",
    "server": "limits metrics",
    "server/http": "connection dispatch scheduler transport",
}
# The libraries' types would make nothing faster, and `make lint` has checked the rest.
_MYPY = ["--config-file=", "--no-site-packages", "--ignore-missing-imports", "--follow-imports=silent"]


def compile_in(folder: Path) -> None:
    with contextlib.chdir(folder), tempfile.TemporaryDirectory() as scratch:
        sources = [f"kubegraft/{at}/{name}.py" for at, names in MODULES.items() for name in names.split()]
        extensions = mypycify(
            [f"--cache-dir={scratch}", *_MYPY, *sources],
            opt_level="1",
            debug_level="0",
            target_dir=scratch,
            group_name="kubegraft.compiled",
        )
        for extension in extensions:
            # Otherwise each call would make a detour through the dynamic linker's table.
            extension.extra_compile_args += ["-fvisibility=hidden", "-fno-plt"]
        setup(
            ext_modules=extensions,
            packages=[],
            script_args=["--quiet", "build_ext", "--build-lib=.", f"--build-temp={scratch}"],
        )


if __name__ == "__main__":
    compile_in(Path(sys.argv[1]))
