"""Makes one list of whole tasks from several files: pages, target storage, an import file."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Raw, Struct

from headstart.labelstudio.tasks import Annotation, Prediction, convert, decode_task, seconds
from headstart.scoring.regions import regions_of, twin_key
from headstart.text import Json

Decode = Callable[[memoryview, Any], Any]  # as the type given

_UNNAMED = 0  # stands for a prediction that a task only counts; Label Studio's ids start at 1


class _Entry(Struct):
    """What tells an entry's form and its task, without reading its regions."""

    id: Any = None
    project: Any = None
    created_at: Any = None
    updated_at: Any = None
    annotations: Raw = Raw(b"null")
    task: Any = None

    @property
    def key(self) -> str:
        return f"{self.project} {self.id} {self.created_at}"

    @property
    def updated(self) -> float:
        return seconds(convert(self.updated_at, datetime))


def join_entries(entries: Iterable[memoryview], decode: Decode) -> list[memoryview]:
    """Keeps one copy of each task, the one last updated, and adds what other entries know of it."""
    latest: dict[Hashable, tuple[float, int, memoryview]] = {}
    stored: dict[str, list[tuple[_Entry, Json]]] = defaultdict(list)  # by task
    imported: dict[bytes, dict[bytes, list[Json]]] = defaultdict(dict)  # by the task's data
    for position, raw in enumerate(entries):
        entry = decode(raw, _Entry)
        if isinstance(entry.task, dict):
            stored[msgspec.convert(entry.task, _Entry).key].append((entry, decode(raw, Json)))
            continue
        key: Hashable = position if entry.id is None else entry.key
        if len(entry.annotations) < len('[{"result":[]}]'):  # it has none
            task = decode(raw, Json)
            if predictions := _to_import(task):
                imported[_canonical(task.get("data"))][_canonical(predictions)] = predictions
                key = key, "to import"
        copy = entry.updated, len(raw), raw
        latest[key] = max(copy, latest.get(key, copy), key=lambda one: one[:2])
    tasks = [raw for _, _, raw in latest.values()]
    tasks += [_task_of(found) for key, found in stored.items() if key not in latest]
    return [_with_imported(raw, decode, imported) for raw in tasks] if imported else tasks


def _task_of(stored: list[tuple[_Entry, Json]]) -> memoryview:
    """Builds a task from target storage's files: each an annotation, with its task inside."""
    stored.sort(key=lambda one: one[0].updated)
    annotations = list({entry.key: whole | {"task": None} for entry, whole in stored}.values())
    task = stored[-1][0].task
    named = {convert(one.get("parent_prediction"), int) for one in annotations} - {None}
    counted = min(convert(task.get("total_predictions"), int) or 0, 1000)
    ids = [*named, *[_UNNAMED] * (counted - len(named))]
    return memoryview(
        msgspec.json.encode({"predictions": ids} | task | {"annotations": annotations})
    )


def _to_import(task: Json) -> list[Json] | None:
    """The predictions of a task as an import file has them: whole, and with no ids yet."""
    predictions: list[Json] | None = convert(task.get("predictions"), list[Json])
    return None if any("id" in one for one in predictions or ()) else predictions


def _with_imported(
    raw: memoryview, decode: Decode, imported: dict[bytes, dict[bytes, list[Json]]]
) -> memoryview:
    """Fills a task's bare prediction ids from the one import entry that has its data, and fits."""
    task = decode(raw, Json)
    ids = sorted(convert(task.get("predictions"), list[int]) or ())
    fitting = []
    for offered in imported.get(_canonical(task.get("data")), {}).values():
        # Imported predictions are made with their task, so they have its lowest ids.
        made = {"created_at": task.get("created_at")}
        whole = [made | one | {"id": id_ or None} for id_, one in zip(ids, offered, strict=False)]
        joined = msgspec.json.encode(task | {"predictions": [*whole, *ids[len(whole) :]]})
        if len(offered) <= len(ids) and _fits(joined, needs_proof=len(offered) < len(ids)):
            fitting.append(memoryview(joined))
    return fitting[0] if len(fitting) == 1 else raw


def _fits(joined: bytes, *, needs_proof: bool) -> bool:
    """Whether the annotations could have been opened with the predictions that they now name."""
    task = decode_task(joined)
    by_id = {p.id: p for p in task.predictions or () if isinstance(p, Prediction) and p.id}
    signs = (
        _came_from(annotation, by_id[annotation.parent_prediction])
        for annotation in task.annotations or ()
        if annotation.parent_prediction in by_id
    )
    return all(not needs_proof if sign is None else sign for sign in signs)


def _came_from(annotation: Annotation, prediction: Prediction) -> bool | None:
    """Whether the regions left untouched, or else those edited, are its. None if none can tell."""
    predicted, final = (
        regions_of(prediction.result or ())[0],
        regions_of(annotation.result or ())[0],
    )
    if untouched := {twin_key(region) for region in final if region.origin == "prediction"}:
        return not untouched.isdisjoint(map(twin_key, predicted))
    ids = {str(region.id) for region in predicted if region.id}
    edited = {str(region.id) for region in final if region.origin == "prediction-changed"}
    return not ids.isdisjoint(edited) if ids and edited else None


def _canonical(value: Any) -> bytes:
    return msgspec.json.encode(value, order="sorted")
