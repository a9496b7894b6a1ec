"""Imports tasks and files into a project."""

import time
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import Any
from urllib.parse import urlsplit

from msgspec import Struct, field

from headstart.errors import InputError
from headstart.files.suffixes import is_image, suffix_of
from headstart.labelstudio import copying
from headstart.labelstudio.client import LabelStudio, LabelStudioError
from headstart.text import Json, printable

# Label Studio takes 100 files or 250 MB a request, and on SQLite a long one holds up labelers.
BATCH_FILES = 50
BATCH_BYTES = 20_000_000
BATCH_TASKS = 500
LONGEST_IMPORT = 1800  # seconds

NamedContent = tuple[str, bytes]  # name and content


class Imported(Struct):
    """The reply to an import. Enterprise gives only the id of a job, whose status has the rest."""

    task_ids: list[int] | None = None
    file_upload_ids: list[int] | None = None
    job: int | None = field(default=None, name="import")
    status: str | None = None
    error: str | None = None


class _Upload(Struct):
    id: int
    file: str


def import_tasks(api: LabelStudio, project: int, data: list[Json]) -> list[int]:
    """Imports tasks, and returns their ids in the same order."""
    tasks = [{"data": one} for one in data]
    done = _send(api, project, json=tasks, params={"return_task_ids": "true"})
    return _one_each(done.task_ids, len(tasks))


def upload_files(api: LabelStudio, project: int, files: Iterable[NamedContent]) -> Iterator[str]:
    """Uploads files without making tasks. Yields the address at which a task can show each."""
    # Label Studio parses what it is sent, and refuses a mix of images and tables.
    for _, alike in groupby(files, lambda file: is_image(file[0]) or suffix_of(file[0])):
        for batch in _batches(alike):
            done = _send(api, project, files=_form(batch), params={"commit_to_project": "false"})
            ids = _one_each(done.file_upload_ids, len(batch))
            listed = api.get(f"api/projects/{project}/file-uploads", list[_Upload], ids=str(ids))
            stored = {upload.id: upload.file for upload in listed}
            yield from (f"{urlsplit(api.url).path}/data/{stored[id_]}" for id_ in ids)


class Importer:
    """Adds images to a project, once it has checked that the project labels images."""

    def __init__(self, client: LabelStudio, project: int) -> None:
        self._client = client = client.patient
        self.project = project
        inputs = copying.project_setup(client, project).inputs
        fields = {tag["value"] for tag in inputs if tag.get("type") == "Image" and tag.get("value")}
        if len(fields) != 1:
            raise InputError(
                f"Project {project} must label one image a task, and its labeling interface has "
                f"{len(fields)}. Set it under Settings, Labeling Interface."
            )
        self._field: str = fields.pop()

    def present(self) -> Iterator[str]:
        """Yields the address of each image that is a task already."""
        for task, _ in copying.entries(self._client, self.project):
            # An upload has no field name until Label Studio fills it in from the interface.
            yield str(task.data.get(self._field) or task.data.get("$undefined$"))

    def add_addresses(self, meta: Mapping[str, Json]) -> None:
        """Adds a task for each address, with its `meta`."""
        tasks = [{"data": {self._field: address}, "meta": own} for address, own in meta.items()]
        for start in range(0, len(tasks), BATCH_TASKS):
            _send(self._client, self.project, json=tasks[start : start + BATCH_TASKS])

    def upload(self, files: Iterable[NamedContent], meta: Mapping[str, Json]) -> int:
        """Adds a task for each file, with the `meta` under its name. Returns how many."""
        count = 0
        for batch in _batches(files):
            addresses = upload_files(self._client, self.project, batch)
            own = (meta[name] for name, _ in batch)
            self.add_addresses(dict(zip(addresses, own, strict=True)))
            count += len(batch)
        return count


def _send(api: LabelStudio, project: int, **arguments: Any) -> Imported:
    """Sends an import, and waits until it is done."""
    reply = api.decode(api.request("POST", f"api/projects/{project}/import", **arguments), Imported)
    job, pause, deadline = reply.job, 0.1, time.monotonic() + LONGEST_IMPORT
    while job is not None and reply.status != "completed":
        name = f"Label Studio's import {job} into project {project}"
        if reply.status == "failed":
            cause = (reply.error or "no cause is given").strip().splitlines()[-1]
            raise LabelStudioError(f"{name} failed: {printable(cause[:300])}")
        if time.monotonic() > deadline:
            raise LabelStudioError(f"{name} is not done after {LONGEST_IMPORT // 60} minutes.")
        time.sleep(pause := min(2 * pause, 2))
        reply = api.get(f"api/projects/{project}/imports/{job}/", Imported)
    return reply


def _one_each(ids: list[int] | None, sent: int) -> list[int]:
    """Sorts new ids, which rise in the order of sending, and checks that none is missing."""
    if len(ids or ()) != sent:
        raise LabelStudioError(f"Label Studio imported {len(ids or ()):,} of {sent:,} items.")
    return sorted(ids or ())


def _form(files: list[NamedContent]) -> dict[str, NamedContent]:
    """Gives each file a field of its own, since Label Studio reads one file a field."""
    return {f"file{number}": file for number, file in enumerate(files)}


def _batches(files: Iterable[NamedContent]) -> Iterator[list[NamedContent]]:
    batch = []
    for file in files:
        batch.append(file)
        if len(batch) == BATCH_FILES or sum(len(content) for _, content in batch) > BATCH_BYTES:
            yield batch
            batch = []
    if batch:
        yield batch
