"""Adds images to a project as tasks, by address or by upload."""

from collections.abc import Iterable, Iterator, Sequence

from headstart.errors import InputError
from headstart.labelstudio import copying
from headstart.labelstudio.client import LabelStudio

# Label Studio takes 100 files or 250 MB a request, and on SQLite a long one holds up labelers.
BATCH_FILES = 50
BATCH_BYTES = 20_000_000
BATCH_TASKS = 500


class Importer:
    """Adds images to a project, once it has checked that the project labels images."""

    def __init__(self, client: LabelStudio, project: int) -> None:
        self._client = client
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

    def add_addresses(self, addresses: Sequence[str]) -> None:
        for start in range(0, len(addresses), BATCH_TASKS):
            batch = [{self._field: address} for address in addresses[start : start + BATCH_TASKS]]
            copying.import_tasks(self._client, self.project, batch)

    def upload(self, files: Iterable[tuple[str, bytes]]) -> int:
        count = 0
        for batch in _batches(files):
            # Label Studio reads one file for each field name.
            named = {f"file{number}": file for number, file in enumerate(batch)}
            copying.send_import(self._client, self.project, files=named)
            count += len(batch)
        return count


def _batches(files: Iterable[tuple[str, bytes]]) -> Iterator[list[tuple[str, bytes]]]:
    batch = []
    for file in files:
        batch.append(file)
        if len(batch) == BATCH_FILES or sum(len(content) for _, content in batch) > BATCH_BYTES:
            yield batch
            batch = []
    if batch:
        yield batch
