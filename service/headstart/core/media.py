"""A connected project's task data and pictures, fetched through Label Studio and cached on disk.

Only files that Label Studio serves or signs are fetched. The browser loads any other.
"""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection
from functools import partial
from typing import Any
from urllib.parse import urljoin

import msgspec
from msgspec import Struct

from headstart.core.service import Service
from headstart.errors import NotFoundError
from headstart.files.paths import file_name
from headstart.labelstudio import reads
from headstart.labelstudio.client import LabelStudioError
from headstart.labelstudio.media import FileUnavailable
from headstart.labelstudio.objects import ObjectTag, object_tags
from headstart.store import tasks

SMALL, LARGE = 640, 1920  # the longest side of a thumbnail, in a grid and on its own
LARGEST_FILE = 50 << 20
LARGEST_TEXT = 1 << 20
CONFIG_SECONDS = 300  # for which a labeling config is taken from the cache
FILE_SECONDS = 86_400
FETCH_SECONDS = 30

# A page asks for many pictures at once, and Label Studio's threads are the labelers' first.
_fetching: dict[int, threading.Semaphore] = defaultdict(partial(threading.Semaphore, 3))


class _TaskData(Struct):
    id: int
    data: dict[str, Any] | None = None


class _Config(Struct):
    label_config: str | None = None


class ProjectMedia:
    def __init__(self, service: Service, project_id: int) -> None:
        self._service, self._project_id = service, project_id

    def tags(self) -> dict[str, ObjectTag]:
        """Reads the labeling config's objects, as last seen if Label Studio is down."""
        cached = self._get("config")
        fetched_at, config = msgspec.json.decode(cached) if cached else (0, "")
        if not 0 <= time.time() - fetched_at < CONFIG_SECONDS:
            path = f"api/projects/{self._project_id}/"
            try:
                found = self._service.label_studio.get(path, _Config, include="label_config")
                config = found.label_config or ""
            except LabelStudioError:
                if not cached:
                    raise
            self._put("config", msgspec.json.encode((time.time(), config)))
        return object_tags(config)

    def data(self, ids: Collection[int]) -> dict[int, dict[str, Any]]:
        """Fetches each task's `data`. A task that is no longer in the project is absent."""
        with self._service.database.read() as connection:
            stamps = tasks.seen(connection, self._project_id, ids)
        found = {
            task: msgspec.json.decode(cached)
            for task, stamp in stamps.items()
            if (cached := self._get(("data", task, stamp)))
        }
        api, missing = self._service.label_studio, stamps.keys() - found.keys()
        for task in reads.tasks_by_id(api, self._project_id, _TaskData, missing, include="id,data"):
            if task.id in missing:
                found[task.id] = task.data or {}
                self._put(("data", task.id, stamps[task.id]), msgspec.json.encode(found[task.id]))
        return found

    def public_address(self, address: str) -> str | None:
        """Says where a browser loads a file by itself. None for one that Headstart fetches."""
        if self._own(address):
            return None
        link = self._service.environment.label_studio_link
        return urljoin(f"{link}/", address) if link and address.startswith("/") else address

    def text(self, address: str, task: int) -> bytes:
        """Fetches the start of a text file. Raises `FileUnavailable`, with the cause."""
        return self._cached(address, task, "text", lambda content: content[:LARGEST_TEXT])

    def thumbnail(self, address: str, task: int, longest_side: int) -> bytes:
        """Fetches a picture as WebP. Raises `FileUnavailable`, with the cause."""
        from headstart.files.images import UnreadableImage, thumbnail

        shrink = partial(thumbnail, longest_side=longest_side)
        try:
            return self._cached(address, task, longest_side, shrink)
        except UnreadableImage as error:
            raise FileUnavailable(f"{file_name(address)} cannot be shown: {error}.") from None

    def _own(self, address: str) -> str | None:
        """Returns the address to fetch, for a file in the task or behind Label Studio."""
        link = self._service.environment.label_studio_link
        if link and address.startswith(f"{link}/data/"):
            address = address.removeprefix(link)
        own = address.startswith("data:") or self._service.media.belongs_to_project(address)
        return address if own else None

    def _cached(
        self, address: str, task: int, form: str | int, convert: Callable[[bytes], bytes]
    ) -> bytes:
        if (own := self._own(address)) is None:
            raise NotFoundError(f"{file_name(address)} is not one of Label Studio's files.")
        # An upload gets a new name each time. Any other file may be replaced under its own.
        day = 0 if own.startswith(("data:", "/data/upload/")) else time.time() // FILE_SECONDS
        if cached := self._get((own, form, day)):
            return cached
        with _fetching[self._project_id]:
            content = self._service.media.fetch(own, task, LARGEST_FILE, FETCH_SECONDS)
            return self._put((own, form, day), convert(content))

    def _get(self, key: object) -> bytes | None:
        return self._service.media_cache.get(self._project_id, key)

    def _put(self, key: object, content: bytes) -> bytes:
        self._service.media_cache.put(self._project_id, key, content)
        return content
