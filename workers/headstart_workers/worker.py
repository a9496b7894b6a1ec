"""The worker process."""

import logging
import os
import signal
import threading
import time

from redis import RedisError
from rq import SimpleWorker
from rq.exceptions import StopRequested

from headstart.admin.doctor import check_settings
from headstart.errors import InputError
from headstart.sync.background import start_background
from headstart.sync.queue import open_queue
from headstart_workers.jobs import service

log = logging.getLogger(__name__)

STOP_SECONDS = 2


class Worker(SimpleWorker):
    """Runs jobs in its own process: a fork for each would load the SDK again every time."""

    max_connection_wait_time = 2.0
    stopping = False

    def handle_warm_shutdown_request(self) -> None:
        # A step that is cut off loses nothing, so there is no need to wait for a slow one.
        self.stopping = True
        deadline = threading.Timer(STOP_SECONDS, os._exit, [0])
        deadline.daemon = True
        deadline.start()


def work() -> None:
    _stop_at_once_on_signals()
    url = service().environment.redis_url
    if not url:
        raise InputError("Set REDIS_URL. Without it `headstart serve` does the work itself.")
    log.info("Reading from %s", service().label_studio.url)
    check_settings(service().environment)
    service().label_studio.preload()
    start_background(service())  # so that work goes on while no web process runs
    while True:
        queue = open_queue(url)
        worker = None
        try:
            worker = Worker([queue], connection=queue.connection, serializer=queue.serializer)
            worker.work(logging_level="WARNING")
        except RedisError as error:
            log.warning("Redis does not answer: %s", error)
        except StopRequested:
            return
        _stop_at_once_on_signals()
        if worker and worker.stopping:
            return
        time.sleep(1)  # RQ quits when Redis goes away in the middle of a job


def _stop_at_once_on_signals() -> None:
    """Exits on a signal. RQ handles them only while it works, and in a container nothing else
    does."""
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: os._exit(0))
