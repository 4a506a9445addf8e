"""Child processes that log to a file and are ended by their own id."""

import random
import signal
import socket
import subprocess
import time
from pathlib import Path

# Below the range that the kernel gives to outgoing connections, which could take a port before we bind it.
_PORTS = range(15000, 30000)


def free_port():
    while True:
        port = random.SystemRandom().choice(_PORTS)
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        return port


def wait_until(condition, what, timeout=60):
    """Polls until `condition()` is truthy, and returns that value."""
    ends_at = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > ends_at:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(0.05)
    return result


class Process:
    def __init__(self, command, log_path, **popen_options):
        self.name = Path(command[0]).name
        self.log_path = Path(log_path)
        with self.log_path.open("ab") as log:
            # In a session of its own, so that Ctrl-C reaches only us and we stop things in order.
            self.popen = subprocess.Popen(
                [str(word) for word in command],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **popen_options,
            )

    @property
    def log(self):
        return self.log_path.read_text(errors="replace")

    def wait_until(self, condition, timeout=120):
        """Like `wait_until`, but fails at once, with the log, if the process ends."""

        def holds():
            if self.popen.poll() is not None:
                raise RuntimeError(f"{self.name} exited with {self.popen.returncode}:\n{self.log[-4000:]}")
            return condition()

        return wait_until(holds, f"{self.name}; see {self.log_path}", timeout)

    def interrupt(self):
        """As Ctrl-C does."""
        self.stop(how=signal.SIGINT)

    def stop(self, grace=10, how=signal.SIGTERM):
        self.popen.send_signal(how)
        try:
            self.popen.wait(grace)
        except subprocess.TimeoutExpired:
            self.popen.kill()
            self.popen.wait()
