"""Mixed reviews against the real server while its files keep changing. `make soak` sends a million."""

import contextlib
import os
import random
import shutil
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

import msgspec
import psutil
import pytest

from tests.harness.processes import wait_until
from tests.harness.webhook import Webhook
from tests.reliability.soak import traffic
from tests.server.samples import connect, raw_post, read_reply

REVIEWS = int(os.environ.get("SOAK_REVIEWS", "4000"))
MIN_VERSIONS = 3
CONNECTIONS = 50
REVIEWS_PER_CONNECTION = 200
REVIEWS_TO_FILL_CACHES = 50_000
MAX_GROWTH = 8 << 20


class Mount:
    """A folder that changes as a mounted ConfigMap does. Every third version follows a broken one."""

    def __init__(self, folder, files_of):
        self.folder, self._files_of = folder, files_of
        self.written = 0
        self.seen = 0  # some answer has shown this version, so no later answer may show an older one
        folder.mkdir()
        self._swap(files_of(0), "..0")
        for name in files_of(0):
            (folder / name).symlink_to(f"..data/{name}")

    def change(self, is_failing):
        if self.written % 3 == 1:
            files = self._files_of(self.written + 1)
            self._swap(files | {max(files): files[max(files)][:-9]}, "..broken")
            wait_until(is_failing, "the broken files to be noticed")
        self.written += 1
        self._swap(self._files_of(self.written), f"..{self.written}")

    def _swap(self, files, name):
        data, link = self.folder / "..data", self.folder / "..next"
        old = data.exists() and data.resolve()
        (self.folder / name).mkdir()
        for file, text in files.items():
            (self.folder / name / file).write_text(text)
        link.symlink_to(name)
        link.replace(data)
        if old:
            shutil.rmtree(old)


class Soak:
    def __init__(self, webhook, mounts):
        self._webhook, self._mounts = webhook, mounts
        self._worker = psutil.Process(webhook.worker_pid)
        self._chance = random.Random(0)
        self._is_over = False
        self.answered = 0
        self.memory = []  # the worker's, after each set of connections

    def run(self):
        with ThreadPoolExecutor() as threads:
            changers = [threads.submit(self._keep_changing, source) for source in self._mounts]
            try:
                while not (self._is_enough() or any(changer.done() for changer in changers)):
                    self._use_new_connections()
            finally:
                self._is_over = True
        for changer in changers:
            changer.result()

    def _is_enough(self):
        return self.answered >= REVIEWS and all(mount.seen >= MIN_VERSIONS for mount in self._mounts.values())

    def _keep_changing(self, source):
        mount = self._mounts[source]
        while not self._is_over:
            mount.change(lambda: self._webhook.metric("kubegraft_reload_failing", source=source))
            wait_until(lambda: mount.seen == mount.written or self._is_over, f"new {source} to be in force")

    def _use_new_connections(self):
        with contextlib.ExitStack() as stack:
            connections = [stack.enter_context(connect(self._webhook)) for _ in range(CONNECTIONS)]
            for _ in range(min(REVIEWS_PER_CONNECTION, REVIEWS // 10 // CONNECTIONS)):
                self._send_one_on_each(connections)
        self.memory.append(self._worker.memory_info().rss)

    def _send_one_on_each(self, connections):
        oldest = {source: mount.seen for source, mount in self._mounts.items()}
        cases = {connection: traffic.random_case(self._chance) for connection in connections}
        for connection, case in cases.items():
            connection.sendall(raw_post(msgspec.json.encode(case.body), f"{case.path}?timeout=30s"))
        for connection, case in cases.items():
            answer, mount = read_reply(connection).json, self._mounts[case.depends_on]
            if "response" in answer:
                assert answer["response"]["uid"] == case.body["request"]["uid"]
            possible = range(oldest[case.depends_on], mount.written + 1)
            version = next((version for version in possible if case.is_right(answer, version)), None)
            assert version is not None, f"right under none of the versions in {possible}: {answer}"
            mount.seen = max(mount.seen, version)
            self.answered += 1


@pytest.mark.slow
def test_every_answer_is_right_under_one_version_and_memory_is_flat(tmp_path):
    policies = Mount(tmp_path / "policies", traffic.policy_files)
    abac = Mount(tmp_path / "abac", traffic.abac_files)
    flags = ["--authorization-mode=ABAC", f"--authorization-policy-file={abac.folder / 'abac.jsonl'}"]
    with Webhook(f"--policies={policies.folder}", *flags) as webhook:
        soak, started_at = Soak(webhook, {traffic.POLICIES: policies, traffic.ABAC: abac}), time.monotonic()
        soak.run()
        counted = webhook.metric("kubegraft_reviews_total")
        series = webhook.get("/metrics").text.count("kubegraft_policy_outcomes_total{")

    size = len(soak.memory) // 5
    fifths = [statistics.median(soak.memory[part * size :][:size]) for part in range(5)]
    print(
        f"\n{soak.answered:,} reviews in {time.monotonic() - started_at:.0f} s, "
        f"under {policies.seen} versions of the policies and {abac.seen} of the ABAC file. "
        f"The worker's MiB in each fifth of the run: {[round(fifth / 2**20, 1) for fifth in fifths]}"
    )
    assert counted == soak.answered
    assert series < 10  # five policies, a guard, the mode, and any policy that was removed just now
    if REVIEWS // 5 >= REVIEWS_TO_FILL_CACHES:
        assert fifths[-1] - fifths[1] < MAX_GROWTH
