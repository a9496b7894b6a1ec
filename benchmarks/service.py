"""The service beside the usual way to build it, and against a real Label Studio.

    python -m benchmarks.service [webhooks] [scoring] [live] [backfill]

Everything runs on loopback, with generated tasks. `live` and `backfill` start a Label Studio.
"""

import argparse
import os
import selectors
import socket
import sqlite3
import sys
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager
from itertools import islice
from pathlib import Path

import msgspec
import numpy as np

from benchmarks import service_real
from benchmarks.service_real import counted, generated, show
from headstart.core.service import Service
from headstart.demo.run import free_port, is_up
from headstart.demo.stand_in import StandIn, created_webhook
from headstart.environment import Environment
from headstart.store import inbox
from tests.support.deployment import WEBHOOK_SECRET, Deployment
from tests.support.real_parts import redis_server, running, wait_for

CONNECTIONS = 16
WARM_UP = 32  # webhooks that are not timed
CAPTURED = Path(__file__).parents[1] / "tests/web/payloads/annotation_created.json"


def submits(project, tasks):
    """Saves each task as its webhook is sent. The rest of a captured one gives a real size."""
    real, bodies = msgspec.json.decode(CAPTURED.read_bytes()), []
    real["project"]["created_at"] = project.created_at  # or it is another Label Studio's
    for task in tasks:
        body = created_webhook(project, task)
        body["annotation"]["prediction"] = task["predictions"][0]
        bodies.append(msgspec.json.encode(body | {"project": real["project"] | body["project"]}))
    for task, body in zip(tasks, bodies, strict=True):
        project.put([task])
        yield body


def send(port, bodies):
    """Each one's seconds. Bare sockets, since an HTTP library costs more than the server does."""
    head = (
        f"POST /webhook HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {WEBHOOK_SECRET}\r\n"
        "Content-Type: application/json\r\nContent-Length: %d\r\n\r\n"
    ).encode()
    left, times = iter(bodies), []
    with selectors.DefaultSelector() as selector, ExitStack() as sockets:

        def send_next(connection):
            if body := next(left, None):
                selector.register(connection, selectors.EVENT_READ, (time.perf_counter(), []))
                connection.sendall(head % len(body) + body)

        for _ in range(CONNECTIONS):
            send_next(sockets.enter_context(socket.create_connection(("127.0.0.1", port))))
        while selector.get_map():
            for (connection, _, _, (began, parts)), _ in selector.select():
                parts.append(connection.recv(4096))
                reply = b"".join(parts)
                assert parts[-1], f"the server closed the connection after {reply}"
                if reply.rstrip().endswith(b"}"):
                    assert reply.startswith(b"HTTP/1.1 200"), reply
                    times.append(time.perf_counter() - began)
                    selector.unregister(connection)
                    send_next(connection)
    return times


def timed(port, bodies, finished):
    """Webhooks a second until `finished(how_many)`, and the answers' 99th percentile in ms."""
    send(port, islice(bodies, WARM_UP))
    wait_for(lambda: finished(WARM_UP), 600)
    began = time.perf_counter()
    times = send(port, bodies)
    wait_for(lambda: finished(WARM_UP + len(times)), 3600)
    return len(times) / (time.perf_counter() - began), np.percentile(times, 99) * 1000


@contextmanager
def setting(count):
    with tempfile.TemporaryDirectory() as name, StandIn() as stand_in:
        folder = Path(name)
        with redis_server(folder) as redis_url, Deployment(folder, stand_in.variables) as ours:
            ours.variables["REDIS_URL"] = redis_url
            yield ours, stand_in.add_project("Generated"), generated(count + WARM_UP)


def headstart(count, processes, *, scoring):
    with setting(count) as (ours, project, tasks):
        ours.serve("--processes", str(processes))
        ours.run("connect", project.id)
        service = ours.enter_context(closing(Service(Environment(ours.variables))))
        if scoring:
            ours.start("worker")

        def finished(sent):
            with service.database.read() as connection:
                waiting = inbox.waiting(connection, project.id, live=True)
            return waiting == (0 if scoring else sent)

        measured = timed(ours.port, submits(project, tasks), finished)
        assert not scoring or counted(ours.report(project.id)) == len(tasks)
        return measured


def peer(count, processes, *, scoring):
    with setting(count) as (ours, project, tasks):
        port, file, log = free_port(), ours.folder / "peer.sqlite3", ours.folder / "peer.log"
        scores = ours.enter_context(closing(sqlite3.connect(file)))
        scores.executescript("PRAGMA journal_mode = WAL; CREATE TABLE scores (id, outcomes)")
        variables = os.environ | ours.variables | {"PEER_DATABASE": str(file)}
        command = [sys.executable, "-m", "gunicorn", "--bind", f"127.0.0.1:{port}", "--preload"]
        command += ["--workers", str(processes), "--threads", "8", "benchmarks.service_peers:app"]
        ours.enter_context(running(command, log, env=variables))
        wait_for(lambda: is_up(f"http://127.0.0.1:{port}"), what=log.read_text)
        if scoring:
            work = "from benchmarks.service_peers import work; work()"
            ours.enter_context(running([sys.executable, "-c", work], log, env=variables))

        def finished(sent):
            return not scoring or scores.execute("SELECT count(*) FROM scores").fetchone() == (
                sent,
            )

        return timed(port, submits(project, tasks), finished)


def webhooks(options):
    """No worker runs on either side. Ours are synced to disk; the peer's are in Redis's memory."""
    rate, p99 = headstart(options.webhooks, options.processes, scoring=False)
    theirs, their_p99 = peer(options.webhooks, options.processes, scoring=False)
    show("webhooks stored", f"{rate:,.0f}/s, peer {theirs:,.0f}/s: {rate / theirs:.1f}x", "3x")
    show("their p99", f"{p99:.1f} ms, peer {their_p99:.1f} ms", "under 50 ms")


def scoring(options):
    rate, _ = headstart(options.events, options.processes, scoring=True)
    theirs, _ = peer(options.peer_events, options.processes, scoring=True)
    show("webhook to score", f"{rate:,.0f}/s, peer {theirs:,.1f}/s: {rate / theirs:.1f}x", "20x")


def main(arguments=None):
    here = {"webhooks": webhooks, "scoring": scoring}
    real = {"live": service_real.live, "backfill": service_real.backfill}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="all, if none is named")
    parser.add_argument("--webhooks", type=int, default=20_000)
    parser.add_argument("--events", type=int, default=10_000, help="scored by Headstart")
    parser.add_argument("--peer-events", type=int, default=500, help="scored by the peer")
    parser.add_argument("--processes", type=int, default=1, help="web processes on each side")
    parser.add_argument("--submits", type=int, default=100, help="timed in `live`")
    parser.add_argument("--tasks", type=int, default=10_000, help="in the backfill")
    options = parser.parse_args(arguments)
    parts = options.parts or [*here, *real]
    if unknown := set(parts) - {*here, *real}:
        parser.error(f"no such part: {', '.join(unknown)}")
    for part in filter(None, map(here.get, parts)):
        part(options)
    service_real.run([real[part] for part in parts if part in real], options)


if __name__ == "__main__":
    main()
