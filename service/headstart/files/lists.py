"""Reads a list of files, saved as plain lines, CSV, JSON or JSON Lines."""

import csv
import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from headstart.errors import InputError
from headstart.files.paths import file_path
from headstart.files.suffixes import IMAGE_SUFFIXES, is_image

_PATH_KEYS = ("file_name", "path", "image")
_DELIMITERS = ",;\t"
_CLASS_NUMBERS = re.compile(r"(?<=\.\w{3})(\s+\d+)+$")  # as in "cat/1.jpg 17"


class ListEntry(NamedTuple):
    """A line, a table's row or a JSON object."""

    fields: dict[str, Any]
    line: str = ""

    @property
    def texts(self) -> list[str]:
        lists = (value if isinstance(value, list) else [value] for value in self.fields.values())
        return [value for values in lists for value in values if isinstance(value, str)]

    @property
    def paths(self) -> list[str]:
        """The texts that are known to be paths, by their field's name or by their suffix."""
        named = [self.fields[key] for key in _PATH_KEYS if isinstance(self.fields.get(key), str)]
        return named[:1] or [text for text in self.texts if is_image(file_path(text))]


class FileList(NamedTuple):
    entries: list[ListEntry]
    folder: str = ""  # that the list says its files are in
    heading: tuple[ListEntry, ...] = ()  # a table's rows above the first that names an image


def read_text(path: Path) -> str:
    """Reads UTF-8, UTF-16 or UTF-32, with or without a byte-order mark."""
    data = path.read_bytes()
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text: {error}.") from None


def read_list(path: Path) -> FileList:
    text = read_text(path)
    try:
        return _from_json(text) if text.lstrip().startswith(("{", "[")) else _from_lines(text)
    except (ValueError, TypeError, csv.Error, RecursionError) as error:
        raise InputError(f"{path} is not a list, a CSV or a JSON file: {error}.") from None


def _lines(text: str) -> list[str]:
    """Drops comments and a table's empty rows. A name may start with "#", as in "#2/1.jpg"."""
    lines = (line.strip() for line in text.splitlines())
    return [line for line in lines if line.strip(',;\t" #') and not line.startswith("# ")]


def _from_json(text: str) -> FileList:
    try:
        document = json.loads(text)
    except ValueError:
        document = [json.loads(line) for line in _lines(text)]
    folder = ""
    if isinstance(document, dict):  # COCO, a manifest of `headstart prune`, or one JSON line
        folder = str(document.get("source", ""))
        document = document.get("images", document.get("frames", [document]))
    rows = [row if isinstance(row, dict) else {"path": row} for row in document]
    kept = [row for row in rows if row.get("keep", True) and not row.get("held_out")]
    return FileList([ListEntry(_flat(row)) for row in kept], folder)


def _flat(row: dict[str, Any]) -> dict[str, Any]:
    """Lifts the fields of a Label Studio task out of its `data` and `meta`."""
    parts = [row[key] for key in ("meta", "data") if isinstance(row.get(key), dict)]
    return {key: value for part in parts or [row] for key, value in part.items()}


def _from_lines(text: str) -> FileList:
    lines = _lines(text)
    first = next((n for n, line in enumerate(lines) if _names_an_image(line)), 0)
    delimiter = max(_DELIMITERS, key=lines[first].count) if lines else ","
    if not lines or not all(delimiter in line for line in lines[max(first - 1, 0) : first + 2]):
        return FileList([_plain_line(line) for line in lines])
    names = list(_row(lines[first - 1], delimiter, []).fields.values()) if first else []
    rows = [_row(line, delimiter, names) for line in lines]
    return FileList(rows[first:], heading=tuple(rows[:first]))


def _plain_line(line: str) -> ListEntry:
    """Reads a path, which may have a remark beside it, as in "1.jpg, a crack"."""
    path = _CLASS_NUMBERS.sub("", line).strip('"')
    if is_image(file_path(path)):
        return ListEntry({"path": path}, path)
    return _row(line, max(_DELIMITERS, key=line.count), [])._replace(line=path)


def _row(line: str, delimiter: str, names: list[str]) -> ListEntry:
    cells = [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter))]
    return ListEntry({names[n] if names[n:] else str(n): c for n, c in enumerate(cells)}, line)


def _names_an_image(line: str) -> bool:
    return any(suffix in line.lower() for suffix in IMAGE_SUFFIXES)
