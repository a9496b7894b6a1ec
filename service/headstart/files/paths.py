"""Paths and names of files, from the addresses in tasks and from users' lists."""

import os
import re
import unicodedata
from base64 import b64decode
from pathlib import Path
from urllib.parse import parse_qs, unquote, unquote_to_bytes

from headstart.errors import InputError

CLOUD_SCHEMES = ("s3://", "gs://", "azure-blob://")
_PREFIX = "[0-9a-f]{8}-"  # Label Studio puts one before a file's name each time it is uploaded
UPLOAD_PREFIX, _UPLOAD_PREFIXES = re.compile(f"^{_PREFIX}"), re.compile(f"^(?:{_PREFIX})+")


def file_path(address: str) -> str:
    """Gives the path in an address, without the query, which may hold a signature."""
    if address.startswith("data:"):
        return "embedded." + re.split(r"[/;,]", address[:40] + "/")[1]
    if not re.match(r"[\w-]+://|/data/", address):
        return address.replace("\\", "/")
    path, _, query = address.partition("?")
    return parse_qs(query).get("d", [unquote(path)])[0]


def file_name(address: str) -> str:
    """Gives the name that a file had before any upload."""
    return _UPLOAD_PREFIXES.sub("", file_path(address).rpartition("/")[2])


def embedded_file(address: str) -> bytes:
    """Gives the content of a `data:` address."""
    form, _, content = address.partition(",")
    try:
        return (
            b64decode(unquote(content)) if form.endswith(";base64") else unquote_to_bytes(content)
        )
    except ValueError:
        raise InputError("A file that is embedded in the task is damaged.") from None


def plain_path(path: str) -> str:
    """Normalises case, accents and slashes, which differ between Linux, macOS and Windows."""
    return unicodedata.normalize("NFC", path).casefold().replace("\\", "/")


def as_on_disk(path: Path) -> Path:
    """Spells each name's accents as an existing file does: macOS writes "é" as two characters."""
    if str(path).isascii():
        return path
    found = Path()
    for name in path.parts:
        forms = [found / unicodedata.normalize(form, name) for form in ("NFC", "NFD")]
        found = next(filter(os.path.exists, forms), found / name)
    return found


def path_parts(path: str) -> tuple[str, ...]:
    return tuple(part for part in plain_path(path).split("/") if part not in ("", "."))


def without_suffix(name: str) -> str:
    """Turns "clip3.mp4" into "clip3", and leaves "frame.0012" alone."""
    return re.sub(r"(?i)\.[a-z][a-z0-9]{1,3}$", "", name)


def natural_order(name: str) -> tuple[str, str]:
    """Sorts `frame_9` before `frame_10`."""
    return re.sub(r"\d+", lambda digits: digits.group().zfill(24), name.casefold()), name
