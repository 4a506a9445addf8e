"""`python -m tests.reliability.fuzzing [--seconds N] [TARGET...]`: coverage-guided fuzzing, with atheris.

A run goes on after a finding, and keeps the shortest input for each in build/fuzz/TARGET/findings.
"""

import argparse
import hashlib
import multiprocessing
import os
import random
import shutil
import sys
import time
import traceback
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["kubegraft"], enable_loader_override=False):
    from tests.harness.docs import ROOT
    from tests.reliability.fuzzing.deciding import DECIDERS
    from tests.reliability.fuzzing.parsers import PARSERS
    from tests.reliability.fuzzing.target import MAX_INPUT

TARGETS = PARSERS | DECIDERS
_MAX_CPU_SECONDS = 5  # for one input, slowed down by the instrumentation


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--seconds", type=int, default=600, help="for each target")
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(TARGETS))
    arguments = parser.parse_args()
    if unknown := set(arguments.targets) - TARGETS.keys():
        parser.error(f"no such target: {', '.join(unknown)}")
    passed = [run(name, arguments.seconds) for name in arguments.targets or TARGETS]
    sys.exit(0 if all(passed) else 1)


def run(name, seconds):
    folder = ROOT / "build" / "fuzz" / name
    corpus, findings, log = folder / "corpus", folder / "findings", folder / "log"
    corpus.mkdir(parents=True, exist_ok=True)
    for data in [*TARGETS[name].seeds, *map(Path.read_bytes, findings.glob("*.input"))]:
        (corpus / hashlib.sha1(data).hexdigest()).write_bytes(data)
    shutil.rmtree(findings, ignore_errors=True)
    findings.mkdir()

    # libFuzzer ends the process that it runs in.
    child = multiprocessing.get_context("fork").Process(target=fuzz, args=(name, seconds, folder))
    cpu_before = os.times().children_user
    child.start()
    child.join()
    cpu = os.times().children_user - cpu_before
    progress = [line for line in log.read_text(errors="replace").splitlines() if "cov:" in line]
    print(f"{name}: {cpu:.0f} s of CPU, {progress[-1] if progress else 'did not start'}", flush=True)
    found = sorted(findings.glob("*.txt"))
    for path in found + [log] * bool(child.exitcode):
        print(f"  FAILED: see {path}", flush=True)
    return not found and not child.exitcode


def fuzz(name, seconds, folder):
    target = TARGETS[name]
    os.dup2(os.open(folder / "log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 2)

    def check(data):
        started_at = time.process_time()
        try:
            target.check(data)
            assert time.process_time() - started_at < _MAX_CPU_SECONDS, "too slow"
        except Exception as error:
            keep(error, data, folder / "findings")

    def mutate(data, max_size, seed):
        return target.mutate(data, random.Random(seed), lambda old: atheris.Mutate(old, max_size))[:max_size]

    flags = [f"-max_total_time={seconds}", f"-max_len={MAX_INPUT}", "-timeout=120", "-rss_limit_mb=1024"]
    flags += [f"-artifact_prefix={folder / 'findings'}/", str(folder / "corpus")]
    atheris.Setup([name, *flags], check, custom_mutator=mutate)
    atheris.Fuzz()


def keep(error, data, findings):
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if ".venv" not in frame.filename]
    name = f"{type(error).__name__}-{Path(frames[-1].filename).stem}-{frames[-1].lineno}"
    path = findings / f"{name}.input"
    if not path.exists() or len(data) < path.stat().st_size:
        path.write_bytes(data)
        path.with_suffix(".txt").write_text("".join(traceback.format_exception(error)), errors="replace")


main()
