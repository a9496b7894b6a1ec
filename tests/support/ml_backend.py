"""ML backends on loopback: one that a test scripts, and one built on label-studio-ml."""

import json
import os
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

from headstart.store import evalsets, gateway
from headstart.store.gateway import OriginalSetup, Route
from tests.support.build import at, box
from tests.support.real_parts import ROOT, free_port, listens, require, running, wait_for
from tests.support.receiver import Received

LOGIN = "headstart", "gateway-password"


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def respond(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        call = Received(self.path, dict(self.headers), body)
        self.server.received.append(call)
        status, reply, headers = self.server.answer(call)
        content = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(content)))
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    do_GET = do_POST = respond

    def log_message(self, *_):
        pass


class Scripted(ThreadingHTTPServer):
    """`predict` gives a task's slot. What `fault` returns for a call, unless None, is the reply."""

    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.received, self.version = [], "v1"
        self.predict = lambda task: {"result": [box()], "score": 0.9}
        self.fault = lambda call: None
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def answer(self, call):
        if fault := self.fault(call):
            return fault
        if call.path == "/predict":
            return 200, {"results": [self.predict(task) for task in call.json["tasks"]]}, {}
        return 200, {"model_version": self.version}, {}

    def calls(self, path):
        return [call for call in self.received if call.path == path]


def put_route(service, project, url, blind_share=0.0, login=None, hook_authorization=None):
    """As `connect` stores it, with no Label Studio."""
    before = OriginalSetup(None, "", None, None, [], True)
    route = Route(url, login, hook_authorization, LOGIN[1], blind_share, "salt", before)
    with service.database.write() as connection:
        gateway.put(connection, project, route)


def hold_out(service, project, tasks):
    """Only as much of an eval set as the gateway reads."""
    own = {"project_id": project, "number": 1}
    state = {"current": True, "key": "", "fetched": False, "due_at": 1e12}
    blobs = dict.fromkeys(("info", "progress", "contents"), b"{}")
    with service.database.write() as connection:
        connection.execute(evalsets.sets.insert(), own | state | blobs)
        rows = [own | {"task_id": task, "in_training": True} for task in tasks]
        connection.execute(evalsets.members.insert(), rows)


def asked(id_, **more):
    """A task as `/predict` gets it."""
    return {"id": id_, "created_at": at(0), "data": {}, "annotations": [], "predictions": []} | more


def as_opened(served):
    return [region | {"origin": "prediction"} for region in served["result"]]


def request_for(*tasks, context=None):
    listed = [task if isinstance(task, dict) else asked(task) for task in tasks]
    return {"tasks": listed, "project": "1.0", "params": {"login": None, "context": context}}


@contextmanager
def makers_backend(folder, user, password):
    """It has `url`, and `events()` for the training events that it let in."""
    installed = ROOT / ".ml-backend" / "bin" / "python"
    python = os.environ.get("TEST_ML_BACKEND_PYTHON") or (installed.exists() and installed)
    require(python, "needs label-studio-ml: run `make label-studio`")
    port, events, log = free_port(), folder / "events.jsonl", folder / "ml-backend.log"
    events.touch()
    app = Path(__file__).with_name("ml_backend_app.py")
    with running(
        [python, "-I", app, str(port), events, user, password], log, cwd=folder
    ) as process:
        wait_for(lambda: process.poll() is not None or listens(port))
        assert process.poll() is None, log.read_text()
        yield SimpleNamespace(
            url=f"http://127.0.0.1:{port}",
            events=lambda: [json.loads(line) for line in events.read_text().splitlines()],
        )
