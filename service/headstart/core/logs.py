"""Logging for the long-running processes: text on a terminal, else a JSON object a line."""

import json
import logging
import re
import sys
from contextlib import suppress
from datetime import UTC, datetime

from headstart.environment import Environment
from headstart.errors import InputError
from headstart.text import printable

FIELDS = ("project", "task")  # taken from a record's `extra`
HIDDEN = "[hidden]"
SHORTEST_SECRET = 6  # hiding anything shorter would garble ordinary words

_SECRET_VARIABLE = re.compile(
    r"LABEL_STUDIO_API_KEY|HEADSTART_.*(TOKEN|SECRET|PASSWORD_.*|ALERT_.*URLS?)"
)
_SECRET_SHAPE = re.compile(r"(?<=://)[^/\s]+(?=@)|eyJ[\w-]+\.[\w-]+\.[\w-]+")  # logins, and JWTs


def start_logging() -> None:
    environment = Environment()
    form = environment.log_format or ("text" if sys.stderr.isatty() else "json")
    level = environment.log_level
    if form not in ("text", "json"):
        raise InputError("HEADSTART_LOG_FORMAT must be text or json.")
    if level not in ("DEBUG", "INFO", "WARNING", "ERROR"):
        raise InputError("HEADSTART_LOG_LEVEL must be debug, info, warning or error.")
    handler = logging.StreamHandler()
    handler.setFormatter(Formatter(environment, as_json=form == "json"))
    # Libraries stay at warnings: below that they log addresses and bodies.
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.captureWarnings(True)
    for package in ("headstart", "headstart_workers"):
        logging.getLogger(package).setLevel(level)


class Formatter(logging.Formatter):
    """Formats a log line, and hides any secret that a library's error quotes."""

    def __init__(self, environment: Environment, *, as_json: bool) -> None:
        super().__init__()
        self._environment = environment
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        moment = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        message = self._hide(record.getMessage())
        fields = {name: vars(record)[name] for name in FIELDS if name in vars(record)}
        trace = self._hide(self.formatException(record.exc_info)) if record.exc_info else None
        if self._as_json:
            line = {"time": moment, "level": record.levelname.lower(), "message": message}
            origin = {"logger": record.name, "pid": record.process}
            return json.dumps(line | fields | origin | ({"exception": trace} if trace else {}))
        about = "".join(f" {name}={value}" for name, value in fields.items())
        lines = [f"{moment} {record.levelname}{about} {message}", *(trace or "").splitlines()]
        return "\n  ".join(map(printable, lines))

    def _hide(self, text: str) -> str:
        secrets = [
            part
            for name, value in self._environment.variables.items()
            if _SECRET_VARIABLE.fullmatch(name)
            for part in re.split(r"[\s,]+", value)
        ]
        with suppress(OSError):  # read each time, since they can be rotated
            secrets += [path.read_text().strip() for path in self._environment.secret_files()]
        for secret in sorted(secrets, key=len, reverse=True):
            if len(secret) >= SHORTEST_SECRET:
                text = text.replace(secret, HIDDEN)
        return _SECRET_SHAPE.sub(HIDDEN, text)
