"""Finds the frames that lists and label files mean, however they spell their paths."""

import csv
import operator
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import takewhile
from pathlib import Path

from headstart.errors import InputError
from headstart.files.lists import listed_lines, plain_path, read_list_text
from headstart.labelstudio.addresses import UPLOAD_PREFIX, file_path
from headstart.pruning.footage import IMAGE_SUFFIXES, Footage
from headstart.text import counted

Warn = Callable[[str], None]


class FrameFinder:
    def __init__(self, footage: Footage, warn: Warn) -> None:
        self._footage = footage
        self._warn = warn

    def named(self, entry: str) -> list[int]:
        """The frame or the whole folder at this path, or else the frames whose paths end alike."""
        parts = _parts(entry)
        if not parts:
            return []
        # A path may start at the source, or at any folder above it.
        below = [parts[len(tail) :] for tail in self._root_tails if parts[: len(tail)] == tail]
        for path in (parts, *below):
            if found := self._by_path.get("/".join(path)):
                return found
        return [
            frame
            for frame, shared in self._closest(parts).items()
            if shared in (len(parts), self._footage.names[frame].count("/") + 1)
        ]

    def pictured(self, address: str) -> list[int]:
        """The frames that best fit an image's address in a label file from another machine."""
        parts = _parts(file_path(address))
        if not parts:
            return []
        if found := self._closest(parts):
            return list(found)
        once = UPLOAD_PREFIX.sub("", parts[-1])  # `--project` adds a prefix of the same form
        names = map(upload_name, (once, UPLOAD_PREFIX.sub("", once)))
        return next(filter(None, map(self._by_upload_name.get, names)), [])

    def listed(self, entries: Sequence[tuple[str, list[str]]], source: str) -> set[int]:
        """Each entry is a line, and its cells in case it is a row of a table."""
        frames: set[int] = set()
        unknown = []
        for text, cells in entries:
            found = self.named(text) or [frame for cell in cells for frame in self.named(cell)]
            frames.update(found)
            if not found:
                unknown.append(text)
        self.report(unknown, bool(frames), source)
        return frames

    def report(self, unknown: Sequence[str], any_found: bool, source: str) -> None:
        if unknown and not any_found:
            raise InputError(
                f"{source} names no frame of {self._footage.path}. It has “{unknown[0][:200]}”, "
                f"and the frames have names like “{self._footage.names[0]}”."
            )
        if unknown:
            self._warn(
                f"{source}: no frame fits {counted(len(unknown), 'entry', 'entries')}, "
                f"such as “{unknown[0][:200]}”."
            )

    def _closest(self, parts: tuple[str, ...]) -> dict[int, int]:
        """Of the frames with this file name, those that share most last parts, and how many."""
        shared = {}
        for frame in self._by_file.get(parts[-1], []):
            folders = _parts(self._footage.names[frame])[:-1]
            agreeing = map(operator.eq, reversed(folders), reversed(parts[:-1]))
            shared[frame] = 1 + sum(takewhile(bool, agreeing))
        most = max(shared.values(), default=0)
        return {frame: count for frame, count in shared.items() if count == most}

    @cached_property
    def _root_tails(self) -> list[tuple[str, ...]]:
        source = self._footage.path
        roots = (_parts(str(source.absolute())), _parts(str(source.resolve())))
        return sorted({root[start:] for root in roots for start in range(len(root))})

    @cached_property
    def _by_path(self) -> dict[str, list[int]]:
        """Each frame under its path and under every folder that it is in."""
        return self._index(lambda parts: {"/".join(parts[: end + 1]) for end in range(len(parts))})

    @cached_property
    def _by_file(self) -> dict[str, list[int]]:
        return self._index(lambda parts: {parts[-1], parts[-1].rpartition(".")[0]})

    @cached_property
    def _by_upload_name(self) -> dict[str, list[int]]:
        def spellings(parts: tuple[str, ...]) -> set[str]:
            path = "/".join(parts)
            return set(map(upload_name, (parts[-1], path, f"{path}.png")))  # a TIFF goes up as PNG

        return self._index(spellings)

    def _index(self, keys: Callable[[tuple[str, ...]], set[str]]) -> dict[str, list[int]]:
        index = defaultdict(list)
        for frame, name in enumerate(self._footage.names):
            for key in keys(_parts(name)):
                index[key].append(frame)
        return dict(index)


def read_list(path: Path) -> list[tuple[str, list[str]]]:
    """A frame or folder a line. In a table saved as CSV, any column may hold it."""
    try:
        entries = [(line, _cells(line)) for line in listed_lines(read_list_text(path))]
    except csv.Error as error:
        raise InputError(f"{path} is not a list: {error}.") from None
    if not entries:
        raise InputError(f"{path} is empty. List one frame or folder a line.")
    return entries


def upload_name(path: str) -> str:
    """One file name for a path, of the characters and length that Label Studio leaves alone."""
    flat = unicodedata.normalize("NFC", path).replace("/", "__").replace(" ", "_")
    return re.sub(r"[^-\w.]", "", flat)[-64:]


def _cells(line: str) -> list[str]:
    """Only the image names, if it has any: a column of camera names would select whole folders."""
    rows = (next(csv.reader([line], delimiter=mark)) for mark in ",;\t")
    cells = [cell.strip(" []'\"") for row in rows for cell in row]
    images = [cell for cell in cells if Path(cell).suffix.lower() in IMAGE_SUFFIXES]
    return images or cells


def _parts(path: str) -> tuple[str, ...]:
    return tuple(part for part in plain_path(path).split("/") if part not in ("", "."))
