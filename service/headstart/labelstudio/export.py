"""Opens Label Studio's tasks as people have them: docs/files.md lists the forms.

Tasks stay undecoded until a batch of them is needed.
"""

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Raw

from headstart.errors import InputError
from headstart.labelstudio.documents import USE_JSON, Document
from headstart.labelstudio.joining import join_entries
from headstart.labelstudio.slices import cut, split
from headstart.labelstudio.tasks import Task, decode_leniently, decode_task

_SUFFIXES = (".json", ".jsonl", ".ndjson")
_TASK_KEYS = {"annotations", "predictions", "data"}
_CHECKED = 20  # entries of each list are looked at to tell its format

Decoded = TypeVar("Decoded")
_Fields = dict[str, Raw]


class Export:
    """A file, a folder of files, `-` for the standard input, or tasks that are in memory."""

    def __init__(self, source: Path | Iterable[Mapping[str, Any]]) -> None:
        if isinstance(source, Path):
            documents = [Document.open(path) for path in _files(source)]
        else:
            documents = [Document("The list of tasks", _as_json(list(source)))]
        self.name = str(source) if len(documents) > 1 else documents[0].name
        self._documents = documents
        self._mapped = [document for document in documents if document.mapped]
        self._refusal = ""
        self._from_storage = False

    @cached_property
    def raw_tasks(self) -> Sequence[memoryview]:
        with suppress(msgspec.DecodeError):  # a wrong cut or a fault, which the exact way names
            if slices := self.slices():
                return [entry for part in self._one_by_one(slices, 1) for entry in split(part)]
        lists = [entries for document in self._documents for entries in self._lists(document)]
        entries = list(chain.from_iterable(lists))
        if len(lists) > 1 or self._from_storage:
            decode = partial(self._decode, name=self.name)
            return join_entries(self._one_by_one(entries, 10_000), decode)
        return entries

    def slices(self) -> list[memoryview]:
        """Cuts the usual export, which is one list of tasks. Any other form has no slices."""
        if len(self._documents) > 1 or not (entries := self._documents[0].inside_brackets()):
            return []
        found = cut(entries)
        self._checked(split(found[0]), self.name)
        return [] if self._refusal or self._from_storage else found

    def require_tasks(self) -> None:
        """Refuses a list of something else, which would pass for tasks with no annotations."""
        if self.raw_tasks and self._refusal:
            raise InputError(self._refusal)

    def tasks(self, positions: Sequence[int]) -> list[Task]:
        return [self._task(position) for position in positions]

    def plain(self, position: int) -> dict[str, Any]:
        """The whole task, as JSON has it."""
        return self._decode(self.raw_tasks[position], dict[str, Any], self.name)

    def data(self, position: int) -> dict[str, Any]:
        """The task's `data`, such as the address of its image."""
        found = self.plain(position).get("data")
        return found if isinstance(found, dict) else {}

    def release(self) -> None:
        """Gives back the memory of the parts read so far. They are read again when needed."""
        for document in self._mapped:
            document.release()

    def _task(self, position: int) -> Task:
        try:
            return decode_task(self.raw_tasks[position])
        except (msgspec.DecodeError, RecursionError) as error:
            raise InputError(
                f"Entry {position + 1} of {self.name} is not a task: {error}. {USE_JSON}"
            ) from None

    def _lists(self, document: Document) -> Iterator[list[memoryview]]:
        name = document.name
        for value in document.values():
            if isinstance(value, list):
                yield self._checked(value, name)
            elif "tasks" in (fields := self._decode(value, _Fields, name)):  # a page from the API
                page = self._decode(memoryview(fields["tasks"]), list[Raw], name)
                yield self._checked([memoryview(task) for task in page], name)
            else:
                if fields.keys().isdisjoint(_TASK_KEYS) and not _is_stored(fields):
                    self._refusal = f"{name} holds no task. {USE_JSON}"
                self._check_format(fields, name)
                yield [value]

    def _checked(self, entries: list[memoryview], name: str) -> list[memoryview]:
        for entry in entries[:_CHECKED]:
            self._check_format(self._decode(entry, _Fields, name), name)
        return entries

    def _check_format(self, entry: _Fields, name: str) -> None:
        if "categories" in entry and "data" not in entry:
            raise InputError(
                f"{name} is from a COCO or YOLO export, with no predictions. {USE_JSON}"
            )
        self._from_storage |= _is_stored(entry)
        if "annotations" in entry or _is_stored(entry):
            return
        if "completions" in entry:
            raise InputError(
                f"{name} has `completions`, as before Label Studio 1.0, which do not say what was "
                f"prelabeled. Import it into a current Label Studio. {USE_JSON}"
            )
        if "annotation_id" in entry or "annotator" in entry:
            raise InputError(f"{name} is a JSON-MIN export, which holds no predictions. {USE_JSON}")
        if "image_id" in entry and "category_id" in entry:
            self._refusal = f"{name} is a list of COCO results, with no annotations. {USE_JSON}"
        elif "result" in entry:
            self._refusal = f"{name} has annotations or predictions without their tasks. {USE_JSON}"
        elif bytes(entry.get("total_annotations", b"0")) not in (b"0", b"null"):
            self._refusal = f"{name} lists tasks without their annotations. Ask for fields=all."

    def _one_by_one(self, parts: list[memoryview], every: int) -> Iterator[memoryview]:
        """Yields parts of the files, and gives back their memory after every so many."""
        for count, part in enumerate(parts, start=1):
            yield part
            if count % every == 0:
                self.release()

    @staticmethod
    def _decode(raw: memoryview, type_: type[Decoded], name: str) -> Decoded:
        try:
            try:
                return msgspec.json.decode(raw, type=type_)
            except (msgspec.DecodeError, UnicodeError):
                return msgspec.json.decode(msgspec.json.encode(decode_leniently(raw)), type=type_)
        except (msgspec.DecodeError, RecursionError) as error:
            raise InputError(
                f"{name} has an entry that is not a task: {error}. {USE_JSON}"
            ) from None


def _is_stored(entry: _Fields) -> bool:
    """Whether it is an annotation with its task inside, as target storage writes them."""
    return "result" in entry and bytes(entry.get("task", b"")).startswith(b"{")


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = list(_json_files(path))
    if not files:
        raise InputError(f"{path} has no .json file. A YOLO export has no predictions. {USE_JSON}")
    return files


def _json_files(folder: Path) -> Iterator[Path]:
    """Lists the JSON files, in subfolders too, but for hidden ones."""
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.name.startswith("."):
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from _json_files(folder / entry.name)
        elif _is_json(entry.name) and entry.is_file():
            yield folder / entry.name


def _is_json(name: str) -> bool:
    return name.lower().endswith(_SUFFIXES) or name.isdecimal()  # target storage gives only an id


def _as_json(tasks: list[Mapping[str, Any]]) -> bytes:
    try:
        return msgspec.json.encode(tasks, enc_hook=_plain_value)
    except (UnicodeError, TypeError):  # half of an emoji, or a key such as None
        return json.dumps(tasks, default=_plain_value).encode()


def _plain_value(value: Any) -> Any:
    """Converts NumPy's numbers and arrays, the SDK's models and dates for JSON."""
    if hasattr(value, "tolist"):
        return value.tolist()
    return value.model_dump() if hasattr(value, "model_dump") else str(value)
