"""Lists the files of a training folder, manifest or project, for the leakage check."""

import csv
import json
import os
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from headstart.errors import InputError
from headstart.evalset.leakage import IMAGE_SUFFIXES, PACKED_SUFFIXES, Candidate
from headstart.files.lists import listed_lines, read_list_text
from headstart.labelstudio import copying
from headstart.labelstudio.addresses import file_path
from headstart.labelstudio.client import LabelStudio
from headstart.labelstudio.media import Media
from headstart.metrics.artifact import Contents

_FILE_SUFFIXES = {*IMAGE_SUFFIXES, *PACKED_SUFFIXES}
_PATH_KEYS = ("file_name", "path", "image")
_CLASS_NUMBERS = re.compile(r"(?<=\.\w{3})(\s+\d+)+$")  # as in "cat/1.jpg 17"

ManifestRow = dict[str, Any]


def at_path(path: Path, episode_field: str | None, root: Path | None) -> list[Candidate]:
    if path.is_dir():
        return list(_in_folder(path))
    if path.suffix.lower() in _FILE_SUFFIXES:
        return [Candidate(str(path), path.name, path.read_bytes)]
    return list(_in_manifest(path, episode_field, root))


def in_project(
    api: LabelStudio, media: Media, project: int, contents: Contents
) -> Iterator[Candidate]:
    """Every task, labeled or not: any of them may be labeled tomorrow."""
    fields = copying.project_setup(api, project).media_fields
    inline = [frame.data for frame in contents.frames if not frame.files]
    for task, _ in copying.entries(api, project):
        name, episode = f"project {project}, task {task.id}", task.episode(contents.episode_field)
        files = copying.addresses(task.data, fields)
        if not files:
            yield Candidate(name, "", None, episode, is_eval_task=task.data in inline)
        for field, address in files:
            path, read = file_path(address), partial(media.fetch, address, task.id)
            yield Candidate(f"{name}: {path}", path, read, episode, fields[field] == "Image")


def _in_folder(folder: Path) -> Iterator[Candidate]:
    """Links are followed, since training folders are often made of them."""
    top, seen = folder.resolve().name, {folder.resolve()}
    refused: list[OSError] = []
    for parent, folders, files in os.walk(folder, onerror=refused.append, followlinks=True):
        real = {Path(parent, name).resolve(): name for name in sorted(folders) if name != ".git"}
        folders[:] = [name for target, name in real.items() if target not in seen]
        seen |= real.keys()
        for path in (Path(parent, name) for name in sorted(files)):
            if path.is_file() or not path.exists():  # a broken link is unread; a pipe is no file
                within = f"{top}/{path.relative_to(folder).as_posix()}"
                yield Candidate(str(path), within, path.read_bytes)
    for error in refused:
        yield Candidate(error.filename, "", partial(_raise, error))


def _raise(error: OSError) -> bytes:
    raise error


def _in_manifest(manifest: Path, field: str | None, root: Path | None) -> Iterator[Candidate]:
    try:
        rows, source = _rows(read_list_text(manifest))
    except (ValueError, TypeError, csv.Error, RecursionError) as error:
        raise InputError(f"{manifest} is not a list, a CSV or a JSON file: {error}.") from None
    here = manifest.parent
    bases = [root] if root else [here, here / "images", here / source, Path(source), Path()]
    for row in rows:
        episode = _episode(row, field)
        for entry in _entries(row):
            path = file_path(entry)
            spellings = [path, path.lstrip("/"), PurePosixPath(path).name] if root else [path]
            tried = [base / spelling for spelling in spellings for base in bases]
            found = next((one for one in tried if os.path.exists(one)), tried[0])  # noqa: PTH110
            if os.path.isdir(found):  # noqa: PTH112
                yield from _in_folder(found)
            else:
                yield Candidate(f"{manifest}: {path}", path, found.read_bytes, episode, True)


def _episode(row: ManifestRow, field: str | None) -> str | None:
    """People capitalise a spreadsheet's headings."""
    key = next((key for key in row if field and key.casefold() == field.casefold()), None)
    return copying.TaskData(0, row).episode(key)


def _rows(text: str) -> tuple[list[ManifestRow], str]:
    """The manifest's entries, and the folder that it says they are in."""
    if not text.lstrip().startswith(("{", "[")):
        return _table(listed_lines(text)), ""
    try:
        document = json.loads(text)
    except ValueError:
        document = [json.loads(line) for line in listed_lines(text)]
    source = ""
    if isinstance(document, dict):  # COCO, a manifest of `headstart prune`, or one JSON line
        source = str(document.get("source", ""))
        document = document.get("images", document.get("frames", [document]))
    entries = [entry if isinstance(entry, dict) else {"path": entry} for entry in document]
    kept = [entry for entry in entries if entry.get("keep", True) and not entry.get("held_out")]
    return [_flat(entry) for entry in kept], source


def _flat(entry: ManifestRow) -> ManifestRow:
    """A Label Studio task has its fields in `data` and `meta`."""
    parts = [entry[key] for key in ("meta", "data") if isinstance(entry.get(key), dict)]
    return {key: value for part in parts or [entry] for key, value in part.items()}


def _table(lines: list[str]) -> list[ManifestRow]:
    """A path a line, or a table. Lines above the first that names a file are its heading."""
    first = next((n for n, line in enumerate(lines) if _names_a_file(line)), 0)
    mark = max(",;\t", key=lines[first].count) if lines else ","
    if not lines or not all(mark in line for line in lines[max(first - 1, 0) : first + 2]):
        return [{"path": _CLASS_NUMBERS.sub("", line).strip('"')} for line in lines]
    cells = [[cell.strip() for cell in row] for row in csv.reader(lines, delimiter=mark)]
    header = cells[first - 1] if first else []
    return [
        {header[n] if n < len(header) else str(n): cell for n, cell in enumerate(row)}
        for row in cells[first:]
    ]


def _names_a_file(line: str) -> bool:
    return any(suffix in line.lower() for suffix in IMAGE_SUFFIXES)


def _entries(row: ManifestRow) -> list[str]:
    """A row in which no path can be told is checked as a whole, and so is unread, not passed."""
    values = [
        one for value in row.values() for one in (value if isinstance(value, list) else [value])
    ]
    texts = [value for value in values if isinstance(value, str)]
    named = [row[key] for key in _PATH_KEYS if isinstance(row.get(key), str)]
    files = [t for t in texts if PurePosixPath(file_path(t)).suffix.lower() in IMAGE_SUFFIXES]
    return named[:1] or files or [",".join(texts) or "an entry with no path"]
