"""Checks the paths that a command is to write, so that it replaces only its own earlier output."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from headstart.errors import InputError

HEAD_BYTES = 1 << 16


class Format(NamedTuple):
    """A kind of file that Headstart writes, and how it is told from a user's own."""

    name: str
    start: bytes  # a regular expression for its first bytes, in every version of Headstart


def csv_format(name: str, first_columns: str) -> Format:
    return Format(name, re.escape(first_columns.encode("utf-8-sig")))


PAGE = Format("a page", r"(?s)\s*<!doctype html>.*?<title>[^<]* · Headstart</title>".encode())


def check_outputs(
    outputs: Iterable[tuple[Path | None, Format]], inputs: Iterable[Path | None] = ()
) -> None:
    """Raises `InputError` unless each path is new, empty or an earlier output of its format.

    Call it before the slow part, so that a mistake costs no time. A device or a pipe is fine.
    """
    sources = [path for path in inputs if path and path.exists()]
    taken: set[Path] = set()
    for path, format_ in outputs:
        if path is None or path.is_char_device() or path.is_fifo():
            continue
        if path.resolve() in taken:
            raise InputError(f"{path} is named for two outputs. Give each a name of its own.")
        taken.add(path.resolve())
        if not path.parent.is_dir():
            raise InputError(f"The folder {path.parent} does not exist.")
        if not path.exists():
            continue
        if any(map(path.samefile, sources)):
            raise InputError(f"{path} is an input, and would be overwritten. Name another file.")
        if not is_replaceable(path, format_):
            raise InputError(
                f"{path} already exists, and is not {format_.name} that Headstart wrote. "
                "Name another file."
            )


def is_replaceable(path: Path, format_: Format) -> bool:
    """Returns whether an existing file is empty, or of this format."""
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    return not head or re.match(format_.start, head) is not None
