import io
import json
import logging

from kubegraft.server import logs


def test_a_closed_log_does_not_fail_a_review(monkeypatch):
    with io.StringIO() as stream:
        monkeypatch.setattr(logs._handler, "stream", stream)
        logs.write(logging.INFO, "refused", {"code": 403})
        assert json.loads(stream.getvalue())["code"] == 403
    logs.write(logging.INFO, "refused", {"code": 403})
