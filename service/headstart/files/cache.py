"""A cache of files on disk, of bounded size, that several processes may share."""

import shutil
import threading
import uuid
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

_TRIMMED_TO = 0.9  # of the limit, so that the folder is not listed at every write


class FileCache:
    """Entries lie in groups, which can be deleted whole. The least recently used go first."""

    def __init__(self, folder: Path, most_bytes: int) -> None:
        self._folder = folder
        self._most_bytes = most_bytes
        self._room = 0  # what may be written before the next look at the folder
        self._lock = threading.Lock()

    def get(self, group: int, key: object) -> bytes | None:
        path = self._path(group, key)
        try:
            content = path.read_bytes()
            path.touch()
        except OSError:
            return None
        return content or None  # `touch` leaves an empty file where one was just deleted

    def put(self, group: int, key: object, content: bytes) -> None:
        """Stores an entry. On a full disk it is only not cached."""
        path = self._path(group, key)
        partial = path.with_name(uuid.uuid4().hex)
        with suppress(OSError), self._lock:
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                partial.write_bytes(content)
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)
            self._room -= len(content)
            if self._room < 0:
                self._trim()

    def clear(self, group: int) -> None:
        shutil.rmtree(self._folder / str(group), ignore_errors=True)

    def _path(self, group: int, key: object) -> Path:
        return self._folder / str(group) / sha256(repr(key).encode()).hexdigest()

    def _trim(self) -> None:
        entries = [(path.stat(), path) for path in self._folder.glob("*/*")]
        size = sum(stat.st_size for stat, _ in entries)
        for stat, path in sorted(entries, key=lambda entry: entry[0].st_mtime_ns):
            if size <= self._most_bytes * _TRIMMED_TO:
                break
            path.unlink(missing_ok=True)
            size -= stat.st_size
        self._room = int(self._most_bytes * (1 - _TRIMMED_TO))
