"""Opens a set by its project's id, or by the path of its export, which needs no store."""

from pathlib import Path

from headstart.environment import Environment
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


def set_named(name: str | int) -> Contents:
    """Reads a set. A project's need not be frozen yet: its frames are known from the draw on."""
    project_id = name if isinstance(name, int) else project_named(name)
    if project_id is None:
        return read_artifact(Path(str(name)))

    from headstart.core.service import Service
    from headstart.evalset import sets

    service = Service.existing()
    return sets.contents_of(service, sets.find_set(service, project_id))


def has_set(environment: Environment, project_id: int) -> bool:
    """Tells whether a project has a set. With no installation here, none has."""
    from headstart.core.service import Service
    from headstart.store import evalsets

    with Service.existing_or_temporary(environment) as service, service.database.read() as reading:
        return bool(evalsets.every(reading, project_id))
