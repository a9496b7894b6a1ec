"""Generated eval sets, and a small ML backend."""

import hashlib
import io
import threading
from contextlib import contextmanager
from datetime import UTC, datetime

import httpx
import msgspec
import numpy as np
from flask import Flask, abort, request
from PIL import Image
from werkzeug.serving import make_server

from headstart.evalset.lookalikes import shown_thumbnail
from headstart.metrics.artifact import Artifact, Contents, SetFile, SetFrame, digest
from tests.support.build import box


def write_set(path, images, episode=None):
    """As `headstart eval export` writes it, with one box in each image."""
    frames = [
        SetFrame(
            task=n,
            source_task=n,
            episode=episode,
            data={},
            files=[SetFile(f"{n}.jpg", f"{n}.jpg", f"{n}.jpg", sha256, shown_thumbnail(image))],
            result=[box(original_width=640, original_height=360)],
        )
        for n, image in enumerate(images, 1)
        for sha256 in [hashlib.sha256(image).hexdigest()]
    ]
    contents = Contents(
        project=1,
        number=1,
        seed=0,
        episode_field="clip",
        model_had_run=False,
        label_config="",
        created_at=datetime.now(UTC),
        frames=frames,
    )
    path.write_bytes(msgspec.json.encode(Artifact(sha256=digest(contents), contents=contents)))
    return path


def picture(x):
    """100 px square, with a white car of 20 px at (x, 10)."""
    image, content = Image.new("RGB", (100, 100), (40, 40, 60)), io.BytesIO()
    image.paste("white", (x, 10, x + 20, 30))
    image.save(content, "PNG")
    return content.getvalue()


class Detector:
    """Fetches each image with no token, and finds the car `error` px too far to the right."""

    def __init__(self):
        self.version, self.error, self.password, self.projects = "v1", 4, "backend-secret", set()
        self.predicted = 0

    def answer(self, route):
        if route != "webhook" and getattr(request.authorization, "password", None) != self.password:
            abort(401)
        if route in ("setup", "predict"):
            self.projects.add(request.json["project"])
        tasks = request.json["tasks"] if route == "predict" else []
        return {"model_version": self.version, "results": list(map(self.predict, tasks))}

    def predict(self, task):
        self.predicted += 1
        fetched = httpx.get(task["data"]["image"], trust_env=False).raise_for_status()
        x = int(np.asarray(Image.open(io.BytesIO(fetched.content)))[20, :, 0].argmax())
        return {"result": [box(x=x + self.error, score=0.9)], "model_version": self.version}


@contextmanager
def serving(detector):
    app = Flask(__name__)
    app.add_url_rule("/<route>", view_func=detector.answer, methods=["GET", "POST"])
    server = make_server("127.0.0.1", 0, app, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.port}"
    finally:
        server.shutdown()
