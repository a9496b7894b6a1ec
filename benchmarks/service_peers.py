"""The usual way to build this service: Flask on gunicorn, and an RQ job for each webhook.

It scores with Headstart's own code, so the two differ only in how the work gets there.
"""

import os
import sqlite3
from contextlib import closing
from functools import cache
from itertools import islice

import httpx
import msgspec
from flask import Flask, abort, request
from label_studio_sdk import LabelStudio
from redis import Redis
from rq import Queue, Worker

from headstart.demo.simulation import simulate
from headstart.labelstudio.reading import Reading, measure_images, read_images
from headstart.labelstudio.tasks import decode_task
from headstart.scoring.thresholds import Thresholds

app = Flask(__name__)


@cache
def queue():
    return Queue(connection=Redis.from_url(os.environ["REDIS_URL"]))


@cache
def http():
    return httpx.Client()


@cache
def client():
    return LabelStudio(base_url=os.environ["LABEL_STUDIO_URL"], httpx_client=http())


@app.get("/health")
def health():
    return {"status": "ok"}


@app.post("/webhook")
def webhook():
    if request.headers.get("Authorization") != f"Bearer {os.environ['HEADSTART_WEBHOOK_SECRET']}":
        abort(401)
    annotation = request.get_json()["annotation"]
    queue().enqueue("benchmarks.service_peers.score", annotation)
    return {"changes": 1}


def graded(tasks):
    decoded = [decode_task(msgspec.json.encode(task)) for task in tasks]
    return measure_images(read_images(decoded, Reading())).graded(Thresholds())


def score(annotation):
    query = {"selectedItems": {"all": False, "included": [annotation["task"]]}}
    params = {"project": annotation["project"], "fields": "all"}
    params["query"] = msgspec.json.encode(query).decode()
    url = f"{os.environ['LABEL_STUDIO_URL']}/api/tasks/"
    reply = http().get(url, params=params, headers=client().get_auth_headers())
    scored = graded(reply.json()["tasks"])
    with closing(sqlite3.connect(os.environ["PEER_DATABASE"])) as database, database:
        row = annotation["id"], scored.outcomes.outcome.tobytes()
        database.execute("INSERT INTO scores VALUES (?, ?)", row)


def work():
    """A stock worker forks for each job. Everything is imported and built before it does."""
    client()
    graded(islice(simulate(), 100))
    Worker([queue()], connection=queue().connection).work(logging_level="WARNING")
