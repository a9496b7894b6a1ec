"""Gets an open task of the eval project ready to be shown, each labeler's work by itself."""

from collections import defaultdict

import msgspec
from msgspec import Struct

from headstart.core.service import Service
from headstart.errors import NotFoundError, Unreadable
from headstart.evalset import sets
from headstart.labelstudio import reads
from headstart.labelstudio.copying import Submitted
from headstart.labelstudio.objects import Content, find_object, object_tags, text_content
from headstart.metrics.artifact import Contents, SetFrame
from headstart.scoring.drawing import Panel, draw_labels
from headstart.scoring.kinds.base import SIZE_UNKNOWN
from headstart.scoring.results import Result

LONGEST_VALUE = 300

_Place = tuple[str | None, int]  # an object of the labeling config, and an item of its list


class DrawnObject(Struct):
    content: Content
    panel: Panel
    disputed: list[int]  # of the panel's shapes


class LabelersWork(Struct):
    annotation: int
    labeler: str
    objects: list[DrawnObject]
    undrawn: list[str]  # results that cannot be drawn, in words


class Dispute(Struct):
    task: int
    labels_digest: str  # a decision sends it back, so that it is on the labels that were shown
    annotations: list[LabelersWork]
    people: list[tuple[int, str]]  # who may be named as the reviewer


def dispute(service: Service, project_id: int, task_id: int, images: str) -> Dispute:
    """Fetches the task as it is now. `images` is the address under which its images are served."""
    # These load image and metric libraries, which the server should not start with.
    from headstart.evalset.creating import eval_project_tasks
    from headstart.evalset.labeling import unfrozen_set
    from headstart.evalset.settling import labels_digest

    stored, api = unfrozen_set(service, project_id), service.label_studio
    contents = sets.contents_of(service, stored)
    frame = next((frame for frame in contents.frames if frame.task == task_id), None)
    task = frame and eval_project_tasks(api, stored.info, [task_id]).get(task_id)
    if not frame or not task:
        raise NotFoundError(f"Task {task_id} is not in the eval project's set.")
    people = reads.people(api) or {}
    drawn = [_drawn(one, task.finished, stored.info.min_iou) for one in task.finished]
    # Each is shown on every object that any has labeled, so that a gap can be seen.
    sizes = {place: panel for panels, _ in drawn for place, (panel, _) in panels.items()}
    sizes = sizes or {(None, 0): Panel(SIZE_UNKNOWN, SIZE_UNKNOWN, [])}
    shown = {place: frame_content(service, contents, frame, place, images) for place in sizes}
    annotations = [
        LabelersWork(
            one.id,
            people.get(one.author or 0, f"User {one.author}"),
            [
                DrawnObject(shown[at], *panels.get(at, (Panel(size.width, size.height, []), [])))
                for at, size in sizes.items()
            ],
            undrawn,
        )
        for one, (panels, undrawn) in zip(task.finished, drawn, strict=True)
    ]
    by_name = sorted(people.items(), key=lambda person: person[1].casefold())
    return Dispute(task_id, labels_digest(task), annotations, by_name)


def _drawn(
    annotation: Submitted, every: list[Submitted], min_iou: float
) -> tuple[dict[_Place, tuple[Panel, list[int]]], list[str]]:
    """Draws an annotation on each object, with its disputed shapes, and describes the rest."""
    from headstart.evalset import agreement

    try:
        regions, rest = agreement.split(annotation)
        others = (other for other in every if other is not annotation)
        disputed = set().union(*(agreement.disputed_rows(annotation, o, min_iou) for o in others))
        by_place: dict[_Place, dict[int, Result]] = defaultdict(dict)
        for row, region in enumerate(regions):
            by_place[region.to_name, region.item_index or 0][row] = region
        panels = {
            place: (
                draw_labels(list(own.values()))[0],
                [shape for shape, row in enumerate(own) if row in disputed],
            )
            for place, own in by_place.items()
        }
    except (Unreadable, msgspec.ValidationError) as error:
        return {}, [f"A region of this task cannot be read: {error}."]
    return panels, [
        f"{one.get('from_name') or one.get('type')}: "
        + msgspec.json.encode(one.get("value", one)).decode()[:LONGEST_VALUE]
        for one in rest
    ]


def frame_content(
    service: Service, contents: Contents, frame: SetFrame, place: _Place, images: str
) -> Content:
    """Finds what an object shows. Its file comes from the set's own copy."""
    content, address = find_object(frame.data, object_tags(contents.label_config), *place)
    file = next((file for file in frame.files if file.address == address), None)
    if file and content.type == "image":
        content.src = f"{images}?sha256={file.sha256}"
    elif file and content.type in ("text", "html"):
        text = sets.file_of(service, contents.project, file.sha256).decode(errors="replace")
        return text_content(text, content.type, content.name)
    return content
