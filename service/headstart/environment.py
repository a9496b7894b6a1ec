"""Where things are, and the secrets: read from the environment and the data directory."""

import math
import os
import secrets
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

import platformdirs

from headstart.errors import InputError

DEFAULT_PORT = 8000
SECRETS = {"HEADSTART_TOKEN": "token", "HEADSTART_WEBHOOK_SECRET": "webhook-secret"}
PREVIOUS_WEBHOOK_SECRET = "webhook-secret.previous"
FOLLOW_SECONDS = 1.0  # how soon a running service notices a rotated secret


@dataclass(frozen=True)
class Secrets:
    token: str = field(repr=False)
    webhook: str = field(repr=False)
    previous_webhook: str | None = field(default=None, repr=False)  # during a rotation


@dataclass(frozen=True)
class Environment:
    variables: Mapping[str, str] = field(default_factory=lambda: dict(os.environ), repr=False)

    def get(self, name: str) -> str | None:
        """An empty variable is an unset one, as Compose passes those on."""
        return self.variables.get(name, "").strip() or None

    def address(self, name: str) -> str | None:
        """A web address with no slash at its end."""
        value = self.get(name)
        return value and checked_address(value, name)

    @property
    def data_dir(self) -> Path:
        named = self.get("HEADSTART_DATA_DIR")
        path = Path(named).expanduser() if named else platformdirs.user_data_path("headstart")
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        return path

    @property
    def label_studio_link(self) -> str | None:
        """Where people reach Label Studio, unless reports are to have no links."""
        if self.get("LABEL_STUDIO_PUBLIC_URL") == "none":
            return None
        return self.address("LABEL_STUDIO_PUBLIC_URL") or self.address("LABEL_STUDIO_URL")

    @property
    def sweep_seconds(self) -> float:
        if 0 < (seconds := self._number("HEADSTART_SWEEP_SECONDS", 60)) <= 86400:
            return seconds
        raise InputError("HEADSTART_SWEEP_SECONDS must be above 0 and at most 86400.")

    @property
    def eval_seconds(self) -> float:
        """Between looks at a backend for a new version. 0 is never."""
        if 0 <= (seconds := self._number("HEADSTART_EVAL_SECONDS", 600)) < math.inf:
            return seconds
        raise InputError("HEADSTART_EVAL_SECONDS must be a number of seconds, or 0 for never.")

    def _number(self, name: str, default: float) -> float:
        """NaN, which is within no bounds, if it is not one."""
        try:
            return float(self.get(name) or default)
        except ValueError:
            return math.nan

    def secrets(self) -> Secrets:
        """Those that are not set are generated on first use and kept in the data directory."""
        token, webhook = (
            self.get(variable) or stored_secret(self.data_dir / name)
            for variable, name in SECRETS.items()
        )
        previous = self.get("HEADSTART_PREVIOUS_WEBHOOK_SECRET")
        with suppress(FileNotFoundError):
            previous = previous or (self.data_dir / PREVIOUS_WEBHOOK_SECRET).read_text().strip()
        for variable, secret in zip(SECRETS, (token, webhook), strict=True):
            if not (secret.isascii() and secret.isprintable()):
                raise InputError(f"{variable} goes in a header, so it must be printable ASCII.")
        if token in (webhook, previous):
            raise InputError(
                "HEADSTART_TOKEN and HEADSTART_WEBHOOK_SECRET must differ: everyone in Label "
                "Studio can read the webhook's secret."
            )
        return Secrets(token, webhook, previous or None)

    def secret_files(self) -> list[Path]:
        """Every generated secret. Features name theirs `…-secret`."""
        names = ("token", "*-secret", PREVIOUS_WEBHOOK_SECRET)
        return sorted(path for name in names for path in self.data_dir.glob(name))


def checked_address(value: str, name: str) -> str:
    try:
        parts = urlsplit(value)
        sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        sound = False
    if not sound or parts.username or parts.query or parts.fragment:
        raise InputError(
            f"{name} must be an address such as http://localhost:8080, with no login or query."
        )
    return value.rstrip("/")


def stored_secret(path: Path, spell: Callable[[bytes], str] = bytes.hex) -> str:
    if not path.exists():
        # Linked into place when whole, so that processes which start together agree on one.
        with _drafted(path, spell(secrets.token_bytes(32))) as draft, suppress(FileExistsError):
            os.link(draft, path)
    if secret := path.read_text().strip():
        return secret
    raise InputError(f"{path} is empty. Delete it, and a new secret is generated.")


def replace_secret(path: Path, secret: str | None = None) -> None:
    """With a new random one, unless one is given. A reader sees the old or the new, whole."""
    with _drafted(path, secret or secrets.token_hex(32)) as draft:
        draft.replace(path)


@contextmanager
def _drafted(path: Path, secret: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder) / path.name
        draft.touch(mode=0o600)
        with draft.open("w") as file:
            file.write(secret)
            file.flush()
            os.fsync(file.fileno())
        yield draft
