"""Finds a file by name, however its path is spelled on another machine."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from headstart.files.paths import file_name, file_path, path_parts, without_suffix

EXACT, SAME_NAME, SAME_NAME_BEFORE_UPLOAD, SAME_STEM = 3, 2, 1, 0


class ClosestFiles(NamedTuple):
    """The files that fit an address equally well. A closer fit sorts higher."""

    likeness: int  # of the file names
    shared_parts: int  # at the end of the paths
    files: list[int]


class FileFinder:
    """Looks up files, each given as a number and a path. A file may have several paths.

    With `uploads`, a name also fits without the prefixes that Label Studio gives an upload.
    """

    def __init__(self, paths: Iterable[tuple[int, str]], *, uploads: bool = True) -> None:
        self._paths = [(number, file_path(path)) for number, path in paths]
        self._uploads = uploads
        self._indexes: dict[int, dict[str, list[int]]] = {}

    def closest(self, address: str) -> ClosestFiles:
        """Gives the files with the most similar name, and of those, with the most folders in
        common."""
        path = file_path(address)
        for likeness in (EXACT, SAME_NAME, SAME_NAME_BEFORE_UPLOAD, SAME_STEM):
            for key in self._keys(path, likeness):
                if files := self._index(likeness).get(key):
                    return ClosestFiles(likeness, len(path_parts(key)), files)
        return ClosestFiles(SAME_STEM, 0, [])

    def _keys(self, path: str, likeness: int) -> list[str]:
        """Gives every tail of the path, the longest first."""
        if not (parts := path_parts(path)):
            return []
        if likeness == EXACT:
            return [path]
        *folders, name = parts
        if likeness < SAME_NAME and self._uploads:
            name = file_name(name)
        if likeness == SAME_STEM:
            name = without_suffix(name)
        return ["/".join([*folders[start:], name]) for start in range(len(parts))]

    def _index(self, likeness: int) -> dict[str, list[int]]:
        if likeness not in self._indexes:
            index: dict[str, dict[int, None]] = defaultdict(dict)
            for number, path in self._paths:
                for key in self._keys(path, likeness):
                    index[key][number] = None
            self._indexes[likeness] = {key: list(files) for key, files in index.items()}
        return self._indexes[likeness]
