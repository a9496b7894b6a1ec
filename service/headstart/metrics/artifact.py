"""The contents of an eval set, and the hashed file in which they are frozen and exported."""

import hashlib
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from headstart.errors import InputError
from headstart.text import parse_json

FORMAT, FORMAT_VERSION = "headstart-eval-set", 1
FILE_NAME = "eval-set.json"


class SetFile(Struct):
    name: str
    address: str  # in the training project
    copy: str  # its address in the eval project
    sha256: str
    thumbnail: bytes | None = None  # of an image, as PNG; with it, altered copies are found

    @property
    def stored_name(self) -> str:
        """A name that is safe on disk and in an address, whatever the original was called."""
        suffix = Path(self.name).suffix
        return self.sha256 + (suffix if suffix.isascii() and suffix[1:].isalnum() else "")

    @property
    def aliases(self) -> tuple[str, ...]:
        return self.address, self.copy, self.stored_name


class SetFrame(Struct, kw_only=True):
    task: int  # in the eval project
    source_task: int
    episode: str | None = None
    data: dict[str, Any]  # as in the training project
    files: list[SetFile] = []
    result: list[dict[str, Any]] | None = None  # the true labels, once frozen
    labelers: list[int] = []
    reviewer: int | None = None
    labels_digest: str | None = None  # of the task's annotations at the freeze


class Contents(Struct, kw_only=True):
    project: int
    number: int
    seed: int
    episode_field: str | None
    model_had_run: bool
    label_config: str
    created_at: datetime
    frozen_at: datetime | None = None
    frames: list[SetFrame]


class Artifact(Struct, kw_only=True):
    format: str = FORMAT
    format_version: int = FORMAT_VERSION
    sha256: str
    contents: Contents


def digest(value: object) -> str:
    """Hashes the value, not its spelling: a file that was indented or sorted keeps its hash."""
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()


def read_unchecked(path: Path) -> Artifact:
    """Reads a set from its file or its exported folder, without checking the hash."""
    file = path / FILE_NAME if path.is_dir() else path
    document = parse_json(file.read_bytes(), str(file))
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{file} is not an eval set. `headstart eval export` writes one.")
    if document.get("format_version") != FORMAT_VERSION:
        raise InputError(f"{file} was written by a newer Headstart. Upgrade to read it.")
    try:
        return msgspec.convert(document, Artifact)
    except msgspec.ValidationError as error:
        raise InputError(f"{file} is damaged: {error}. Export it again.") from None


def read_artifact(path: Path) -> Contents:
    artifact = read_unchecked(path)
    if digest(artifact.contents) != artifact.sha256:
        raise InputError(
            f"{path} was changed after the freeze: its hash is wrong. Export it again."
        )
    return artifact.contents
