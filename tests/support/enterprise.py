"""A proxy on loopback that makes the real Label Studio answer as Enterprise's reference says."""

import threading
from contextlib import contextmanager

import httpx
from flask import Flask, Response, jsonify, request
from werkzeug.serving import make_server


class Enterprise:
    """Imports are jobs, and every other one is refused at first. Set `fault` to a function of the
    request: what it returns, unless None, is the reply."""

    def __init__(self, target):
        self.target, self.fault, self.url = target, None, None
        self.jobs, self.imports, self.created = [], 0, []

    def answer(self, path):
        if self.fault and (reply := self.fault(request)) is not None:
            return reply
        if "/imports/" in path:
            return self.jobs[int(path.split("/")[-2])].pop(0)
        if (request.method, path) == ("POST", "api/projects/"):
            self.created.append(request.json)
        if not path.endswith("/import"):
            reply = self.forward(path)
            return Response(reply.content, reply.status_code, content_type="application/json")
        self.imports += 1
        if self.imports % 2:
            return {"detail": "Request was throttled."}, 429
        done = self.forward(path).raise_for_status().json()
        self.jobs.append([{"status": "in_progress"}, done | {"status": "completed", "error": None}])
        return jsonify({"import": len(self.jobs) - 1}), 201

    def forward(self, path):
        wanted = ("Authorization", "Content-Type")
        return httpx.request(
            request.method,
            f"{self.target}/{path}?{request.query_string.decode()}",
            content=request.get_data(),
            headers={name: request.headers[name] for name in wanted if name in request.headers},
            timeout=120,
            trust_env=False,
        )


@contextmanager
def enterprise(label_studio):
    proxy, app = Enterprise(label_studio.url), Flask(__name__)
    methods = ["GET", "POST", "PATCH", "DELETE"]
    app.add_url_rule("/<path:path>", view_func=proxy.answer, methods=methods)
    server = make_server("127.0.0.1", 0, app, threaded=True)
    proxy.url = f"http://127.0.0.1:{server.port}"
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield proxy
    finally:
        server.shutdown()
