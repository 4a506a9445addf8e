"""The `kubegraft` command, with the same Flask app on gunicorn's stock threaded worker."""

import gc
from unittest import mock

from gunicorn.app.base import BaseApplication

from kubegraft.cli.main import main
from kubegraft.server import app, process
from kubegraft.server.restart_state import RestartState
from kubegraft.server.runtime import Runtime

THREADS = 4


class Threaded(BaseApplication):
    def __init__(self, settings):
        self._settings = settings
        super().__init__()

    def load_config(self):
        options = {
            "bind": f"{self._settings.address}:{self._settings.secure_port}",
            "certfile": str(self._settings.tls_cert_file),
            "keyfile": str(self._settings.tls_private_key_file),
            "worker_class": "gthread",
            "threads": THREADS,
            "keepalive": 120,
            "control_socket_disable": True,
        }
        for name, value in options.items():
            self.cfg.set(name, value)

    def load(self):
        application, _ = app.create(Runtime(self._settings, RestartState()))
        gc.freeze()
        return application


if __name__ == "__main__":
    with mock.patch.object(process, "serve", lambda settings: Threaded(settings).run()):
        main()
