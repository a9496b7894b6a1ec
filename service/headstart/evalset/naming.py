"""Opens a set by its project's id, or by the path of its export, which needs no store."""

from pathlib import Path

from headstart.metrics.artifact import Contents, read_artifact


def project_named(text: str) -> int | None:
    return int(text) if text.isdecimal() and not Path(text).exists() else None


def set_named(text: str) -> Contents:
    """Reads a set. A project's need not be frozen yet: its frames are known from the draw on."""
    if (project_id := project_named(text)) is None:
        return read_artifact(Path(text))

    from headstart.core.service import Service
    from headstart.evalset import sets

    service = Service.existing()
    return sets.contents_of(service, sets.find_set(service, project_id))
