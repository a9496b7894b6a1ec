"""Adds to examples what their tasks show: a text, or the address of a picture."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from msgspec.structs import replace

from headstart.errors import HeadstartError
from headstart.labelstudio.objects import Content, DataObject, ObjectTag, find_object, text_content
from headstart.report.corrections.listing import Example
from headstart.report.corrections.source import Files, TaskSource
from headstart.scoring.drawing import Panel
from headstart.scoring.kinds import KINDS

FILES_AT_ONCE = 3

PictureSource = Callable[[Example, Panel, str], str]
"""Gives the `src` of a panel's picture, from its address in the task."""

_PICTURED = {kind.name for kind in KINDS if kind.on_image}
_MARKED_UP = {kind.name for kind in KINDS if kind.in_html}


def add_contents(
    examples: list[Example], rows: Sequence[int], tasks: TaskSource, picture: PictureSource
) -> None:
    """Fills in `contents`. What cannot be had gets a placeholder with the cause."""
    add_found(examples, find_objects(examples, rows, tasks), tasks.files, picture)


def find_objects(
    examples: list[Example], rows: Sequence[int], tasks: TaskSource
) -> list[list[DataObject]]:
    """Finds the data object of each example's panels. No file is fetched yet."""
    data: Sequence[Mapping[str, Any] | None]
    try:
        tags, data = tasks.files.tags(), tasks.data(rows)
        problem = "The task is no longer in Label Studio."
    except HeadstartError as error:
        tags, data, problem = {}, [None] * len(rows), str(error)
    missing = DataObject(Content("other", problem=problem))
    return [
        [missing if one is None else _object_of(panel, one, tags) for panel in example.panels]
        for example, one in zip(examples, data, strict=True)
    ]


def add_found(
    examples: list[Example], objects: list[list[DataObject]], files: Files, picture: PictureSource
) -> None:
    def add(example: Example, found: list[DataObject]) -> None:
        load = partial(_loaded, example, files=files, picture=picture)
        example.contents = list(map(load, example.panels, found))

    with ThreadPoolExecutor(FILES_AT_ONCE) as threads:
        list(threads.map(add, examples, objects))


def _object_of(panel: Panel, data: Mapping[str, Any], tags: Mapping[str, ObjectTag]) -> DataObject:
    kinds = {shape.kind for shape in panel.shapes}
    quotes = [shape.text for shape in panel.shapes if shape.text and shape.stretches]
    return find_object(
        data,
        tags,
        panel.name,
        panel.item,
        pictured=bool(kinds & _PICTURED),
        marked_up=bool(kinds & _MARKED_UP),
        quotes=quotes,
    )


def _loaded(
    example: Example, panel: Panel, found: DataObject, files: Files, picture: PictureSource
) -> Content:
    content, address = found
    if address is None or content.type not in ("image", "text", "html"):
        return content
    try:
        public = files.public_address(address)
        if content.type != "image":
            if public:
                return replace(content, problem=f"{content.name} is not in Label Studio.")
            text = files.text(address, example.task).decode("utf-8-sig", "replace")
            return text_content(text, content.type, content.name)
        if public and not public.startswith(("http://", "https://")):
            return replace(content, problem=f"{content.name} has no address that can be opened.")
        return replace(content, src=public or picture(example, panel, address))
    except HeadstartError as error:
        return replace(content, problem=str(error))
