"""Finds the frames that lists and label files mean, however they spell their paths."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from headstart.errors import InputError
from headstart.files.finding import FileFinder
from headstart.files.lists import ListEntry, read_list
from headstart.files.paths import UPLOAD_PREFIX, file_path, path_parts
from headstart.pruning.footage import Footage
from headstart.text import counted

Warn = Callable[[str], None]


class FrameFinder:
    def __init__(self, footage: Footage, warn: Warn) -> None:
        self._footage = footage
        self._warn = warn

    def named(self, entry: str) -> list[int]:
        """Gives the frame or the whole folder at this path, or else the frames whose paths end
        alike."""
        parts = path_parts(entry)
        if not parts:
            return []
        # A path may start at the source, or at any folder above it.
        below = [parts[len(tail) :] for tail in self._root_tails if parts[: len(tail)] == tail]
        for path in (parts, *below):
            if found := self._by_path.get("/".join(path)):
                return found
        _, shared, frames = self._finder.closest(entry)
        names = self._footage.names
        return [frame for frame in frames if shared in (len(parts), names[frame].count("/") + 1)]

    def pictured(self, address: str) -> list[int]:
        """Gives the frames that best fit an image's address in a label file from another
        machine."""
        parts = path_parts(file_path(address))
        if not parts:
            return []
        if found := self._finder.closest(address).files:
            return found
        once = UPLOAD_PREFIX.sub("", parts[-1])  # `--project` adds a prefix of the same form
        names = map(upload_name, (once, UPLOAD_PREFIX.sub("", once)))
        return next(filter(None, map(self._by_upload_name.get, names)), [])

    def listed(self, path: Path) -> set[int]:
        """Gives the frames that a list file names, by themselves or by their folders."""
        listed = read_list(path)
        if not listed.entries:
            raise InputError(f"{path} is empty. List one frame or folder a line.")
        found = [(entry, self._in_entry(entry)) for entry in listed.entries]
        frames = {frame for _, own in found for frame in own}
        unknown = [entry.line or ", ".join(entry.texts) for entry, own in found if not own]
        self.report(unknown, bool(frames), str(path))
        # What looks like a heading may be a row that names a folder.
        return frames.union(*map(self._in_entry, listed.heading))

    def _in_entry(self, entry: ListEntry) -> list[int]:
        # Paths come first: a column of camera names would select whole folders.
        cells = entry.paths or entry.texts
        return self.named(entry.line) or [frame for cell in cells for frame in self.named(cell)]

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

    @cached_property
    def _finder(self) -> FileFinder:
        # A date before a frame's name looks like an upload's prefix.
        return FileFinder(enumerate(self._footage.names), uploads=False)

    @cached_property
    def _root_tails(self) -> list[tuple[str, ...]]:
        source = self._footage.path
        roots = (path_parts(str(source.absolute())), path_parts(str(source.resolve())))
        return sorted({root[start:] for root in roots for start in range(len(root))})

    @cached_property
    def _by_path(self) -> dict[str, list[int]]:
        """Each frame under its path and under every folder that it is in."""
        return self._index(lambda parts: {"/".join(parts[: end + 1]) for end in range(len(parts))})

    @cached_property
    def _by_upload_name(self) -> dict[str, list[int]]:
        def spellings(parts: tuple[str, ...]) -> set[str]:
            path = "/".join(parts)
            return set(map(upload_name, (parts[-1], path, f"{path}.png")))  # a TIFF goes up as PNG

        return self._index(spellings)

    def _index(self, keys: Callable[[tuple[str, ...]], set[str]]) -> dict[str, list[int]]:
        index = defaultdict(list)
        for frame, name in enumerate(self._footage.names):
            for key in keys(path_parts(name)):
                index[key].append(frame)
        return dict(index)


def upload_name(path: str) -> str:
    """Gives one file name for a path, of the characters and length that Label Studio leaves
    alone."""
    flat = unicodedata.normalize("NFC", path).replace("/", "__").replace(" ", "_")
    return re.sub(r"[^-\w.]", "", flat)[-64:]
