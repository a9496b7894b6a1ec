"""Where things are, and the secrets: read from the environment and the data directory."""

import math
import os
import secrets
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, TypeVar
from urllib.parse import urlsplit

import platformdirs

from headstart.errors import InputError

DEFAULT_PORT = 8000
TOKEN_FILE = "token"
WEBHOOK_SECRET_FILE = "webhook-secret"
PREVIOUS_SECRET_FILE = "webhook-secret.previous"
FOLLOW_SECONDS = 1.0  # how soon a running service notices a rotated secret

T = TypeVar("T")


@dataclass(frozen=True)
class Secrets:
    token: str = field(repr=False)
    webhook: str = field(repr=False)
    previous_webhook: str | None = field(default=None, repr=False)  # during a rotation


def checked_address(value: str, name: str) -> str:
    """Returns a web address with no slash at its end, or raises `InputError`."""
    try:
        parts = urlsplit(value)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or parts.username or parts.query or parts.fragment:
        raise InputError(
            f"{name} must be an address such as http://localhost:8080, with no login or query."
        )
    return value.rstrip("/")


def _text(value: str, _name: str) -> str | None:
    return value or None


def _address(value: str, name: str) -> str | None:
    return checked_address(value, name) if value else None


def _address_or_none(value: str, name: str) -> str | None:
    return value if value == "none" else _address(value, name)


def _seconds(value: str, name: str) -> float:
    with suppress(ValueError):
        if 0 < float(value) <= 86400:
            return float(value)
    raise InputError(f"{name} must be above 0 and at most 86400.")


def _seconds_or_never(value: str, name: str) -> float:
    with suppress(ValueError):
        if 0 <= float(value) < math.inf:
            return float(value)
    raise InputError(f"{name} must be a number of seconds, or 0 for never.")


def _megabytes(value: str, name: str) -> float:
    with suppress(ValueError):
        if 0 <= float(value) < math.inf:
            return float(value)
    raise InputError(f"{name} must be a number of megabytes, such as 512.")


@dataclass(frozen=True)
class Variable(Generic[T]):
    """A field of `Environment`. It is checked when read, so a command is only stopped by the
    variables that it uses. An empty variable counts as unset, since Compose passes those on."""

    name: str
    parse: Callable[[str, str], T]
    default: str = ""

    def __get__(self, environment: "Environment", _owner: object = None) -> T:
        value = environment.variables.get(self.name, "").strip()
        return self.parse(value or self.default, self.name)


class Environment:
    """Every environment variable that Headstart reads."""

    label_studio_url = Variable("LABEL_STUDIO_URL", _address)
    label_studio_public_url = Variable("LABEL_STUDIO_PUBLIC_URL", _address_or_none)
    label_studio_api_key = Variable("LABEL_STUDIO_API_KEY", _text)
    database_url = Variable("DATABASE_URL", _text)
    redis_url = Variable("REDIS_URL", _text)
    named_data_dir = Variable("HEADSTART_DATA_DIR", _text)
    public_url = Variable("HEADSTART_PUBLIC_URL", _address)
    internal_url = Variable("HEADSTART_INTERNAL_URL", _address)
    sweep_seconds = Variable("HEADSTART_SWEEP_SECONDS", _seconds, "60")
    eval_seconds = Variable("HEADSTART_EVAL_SECONDS", _seconds_or_never, "600")
    probe_seconds = Variable("HEADSTART_PROBE_SECONDS", _seconds_or_never, "60")
    cache_mb = Variable("HEADSTART_CACHE_MB", _megabytes, "512")
    token = Variable("HEADSTART_TOKEN", _text)
    webhook_secret = Variable("HEADSTART_WEBHOOK_SECRET", _text)
    previous_webhook_secret = Variable("HEADSTART_PREVIOUS_WEBHOOK_SECRET", _text)
    alert_urls = Variable("HEADSTART_ALERT_URLS", lambda value, _: value.split())
    alert_webhook_url = Variable("HEADSTART_ALERT_WEBHOOK_URL", _text)
    alert_webhook_secret = Variable("HEADSTART_ALERT_WEBHOOK_SECRET", _text)
    log_format = Variable("HEADSTART_LOG_FORMAT", _text)
    log_level = Variable("HEADSTART_LOG_LEVEL", lambda value, _: value.upper(), "info")

    def __init__(self, variables: Mapping[str, str] | None = None) -> None:
        self.variables = dict(os.environ) if variables is None else variables

    def backend_url(self, project_id: int) -> str | None:
        return Variable(f"HEADSTART_BACKEND_URL_{project_id}", _address).__get__(self)

    def backend_user(self, project_id: int) -> str | None:
        return Variable(f"HEADSTART_BACKEND_USER_{project_id}", _text).__get__(self)

    def backend_password(self, project_id: int) -> str | None:
        return Variable(f"HEADSTART_BACKEND_PASSWORD_{project_id}", _text).__get__(self)

    def check(self) -> None:
        """Raises `InputError` for the first variable that cannot be right."""
        for name, variable in vars(Environment).items():
            if isinstance(variable, Variable):
                getattr(self, name)
        self.secrets()

    @property
    def data_path(self) -> Path:
        named = self.named_data_dir
        return Path(named).expanduser() if named else platformdirs.user_data_path("headstart")

    @property
    def data_dir(self) -> Path:
        """The data directory, which is made if it is missing."""
        self.data_path.mkdir(mode=0o700, parents=True, exist_ok=True)
        return self.data_path

    @property
    def label_studio_link(self) -> str | None:
        """Where people reach Label Studio, unless reports are to have no links."""
        link = self.label_studio_public_url or self.label_studio_url
        return None if link == "none" else link

    def secrets(self) -> Secrets:
        """Returns the secrets. An unset one is generated once, and kept in the data directory."""
        token = self.token or stored_secret(self.data_dir / TOKEN_FILE)
        webhook = self.webhook_secret or stored_secret(self.data_dir / WEBHOOK_SECRET_FILE)
        previous = self.previous_webhook_secret
        with suppress(FileNotFoundError):
            previous = previous or (self.data_dir / PREVIOUS_SECRET_FILE).read_text().strip()
        for name, secret in (("HEADSTART_TOKEN", token), ("HEADSTART_WEBHOOK_SECRET", webhook)):
            if not (secret.isascii() and secret.isprintable()):
                raise InputError(f"{name} goes in a header, so it must be printable ASCII.")
        if token in (webhook, previous):
            raise InputError(
                "HEADSTART_TOKEN and HEADSTART_WEBHOOK_SECRET must differ: everyone in Label "
                "Studio can read the webhook's secret."
            )
        return Secrets(token, webhook, previous or None)

    def secret_files(self) -> list[Path]:
        """Every generated secret. Features name theirs `…-secret`."""
        names = (TOKEN_FILE, "*-secret", PREVIOUS_SECRET_FILE)
        return sorted(path for name in names for path in self.data_dir.glob(name))


def stored_secret(path: Path, encode: Callable[[bytes], str] = bytes.hex) -> str:
    """Reads a secret from its file, which is generated if it is missing."""
    if not path.exists():
        # Linked into place when whole, so that processes which start together agree on one.
        with (
            _written(path, encode(secrets.token_bytes(32))) as draft,
            suppress(FileExistsError),
        ):
            os.link(draft, path)
    if secret := path.read_text().strip():
        return secret
    raise InputError(f"{path} is empty. Delete it, and a new secret is generated.")


def replace_secret(path: Path, secret: str | None = None) -> None:
    """Writes a secret to its file atomically: the one given, or else a new random one."""
    with _written(path, secret or secrets.token_hex(32)) as draft:
        draft.replace(path)


@contextmanager
def _written(path: Path, secret: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder) / path.name
        draft.touch(mode=0o600)
        with draft.open("w") as file:
            file.write(secret)
            file.flush()
            os.fsync(file.fileno())
        yield draft
