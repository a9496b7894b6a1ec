"""Logging for the long-running processes."""

import logging


def start_logging() -> None:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    for package in ("headstart", "headstart_workers"):
        logging.getLogger(package).setLevel(logging.INFO)
