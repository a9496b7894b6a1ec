"""Opens a set by its project's id, or by the path of its export, which needs no store."""

from pathlib import Path

from headstart.files.suffixes import PACKED_SUFFIXES, suffix_of
from headstart.metrics.artifact import FILE_NAME, FORMAT, Contents, read_artifact


def project_named(text: str) -> int | None:
    return int(text) if text.isdecimal() and not Path(text).exists() else None


def names_a_set(text: str) -> bool:
    """Tells a set from a folder or a list of files."""
    path = Path(text)
    if path.is_dir():
        return (path / FILE_NAME).exists()
    if project_named(text) is not None or path.name == FILE_NAME:
        return True
    return suffix_of(path) not in PACKED_SUFFIXES and f'"{FORMAT}"'.encode() in path.read_bytes()


def set_named(text: str) -> Contents:
    """Reads a set. A project's need not be frozen yet: its frames are known from the draw on."""
    if (project_id := project_named(text)) is None:
        return read_artifact(Path(text))

    from headstart.core.service import Service
    from headstart.evalset import sets

    service = Service.existing()
    return sets.contents_of(service, sets.find_set(service, project_id))
