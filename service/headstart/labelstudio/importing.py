"""Adds images to a project as tasks, by address or by upload."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from msgspec import Struct

from headstart.errors import InputError
from headstart.labelstudio.client import LabelStudio

UPLOAD_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".png", ".webp"}
# Label Studio takes 100 files or 250 MB a request, and on SQLite a long one holds up labelers.
BATCH_FILES = 50
BATCH_BYTES = 20_000_000
BATCH_TASKS = 500


class _Project(Struct):
    parsed_label_config: dict[str, Any] = {}


class _Task(Struct):
    data: dict[str, Any]


class _Page(Struct):
    total: int
    tasks: list[_Task]


class Importer:
    """Making one checks that the project exists and labels images."""

    def __init__(self, client: LabelStudio, project: int) -> None:
        self._client = client
        self.project = project
        controls = client.get(f"api/projects/{project}/", _Project).parsed_label_config.values()
        fields = {
            shown["value"]
            for control in controls
            for shown in control.get("inputs", [])
            if shown.get("type") == "Image" and shown.get("value")
        }
        if len(fields) != 1:
            raise InputError(
                f"Project {project} must label one image a task, and its labeling interface has "
                f"{len(fields)}. Set it under Settings, Labeling Interface."
            )
        self._field: str = fields.pop()

    def present(self) -> Iterator[str]:
        """The address of each image that is a task already."""
        for number in itertools.count(1):
            # Without `review`, listing tasks can make Label Studio ask the model for predictions.
            page = self._client.get(
                "api/tasks/",
                _Page,
                project=self.project,
                page=number,
                page_size=BATCH_TASKS,
                include="id,data",
                review="true",
            )
            # An upload has no field name until Label Studio fills it in from the interface.
            for task in page.tasks:
                yield str(task.data.get(self._field) or task.data.get("$undefined$"))
            if number * BATCH_TASKS >= page.total:
                return

    def add_addresses(self, addresses: Sequence[str]) -> None:
        for start in range(0, len(addresses), BATCH_TASKS):
            batch = addresses[start : start + BATCH_TASKS]
            self._import(json=[{"data": {self._field: address}} for address in batch])

    def upload(self, files: Iterable[tuple[str, bytes]]) -> int:
        count = 0
        for batch in _batches(files):
            # Label Studio reads one file for each field name.
            self._import(files={f"file{number}": file for number, file in enumerate(batch)})
            count += len(batch)
        return count

    def _import(self, **body: Any) -> None:
        self._client.request("POST", f"api/projects/{self.project}/import", **body)


def _batches(files: Iterable[tuple[str, bytes]]) -> Iterator[list[tuple[str, bytes]]]:
    batch = []
    for file in files:
        batch.append(file)
        if len(batch) == BATCH_FILES or sum(len(content) for _, content in batch) > BATCH_BYTES:
            yield batch
            batch = []
    if batch:
        yield batch
