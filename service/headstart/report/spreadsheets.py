"""Points, per-image rows and the Inter images as CSV."""

import csv
import io
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

import numpy as np
from msgspec.structs import astuple

from headstart.analysis.confidence.inter import Inter, InterImage
from headstart.analysis.counts import OUTCOMES, count_fields
from headstart.analysis.points import Point
from headstart.analysis.scored import Status
from headstart.analysis.selection import Selection

_POINT = ("session", "first_iteration", "last_iteration", "images", "score", "low", "high")
_IMAGE = ("task", "annotation", "labeler", "labeler_name", "annotated_at", "lead_time", "status")
_COMPARED = ("model_version", "session", "iteration", "score", *OUTCOMES)


def to_csv(header: Sequence[str], rows: Iterable[Iterable[object]]) -> bytes:
    """Writes rows as CSV, with the byte-order mark that Excel needs to read UTF-8."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(header)
    writer.writerows([_as_text(c) if isinstance(c, str) else c for c in row] for row in rows)
    return text.getvalue().encode("utf-8-sig")


def _as_text(cell: str) -> str:
    """Quotes a cell that a spreadsheet would run as a formula."""
    formula = cell.startswith(("\t", "\r")) or cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if formula else cell


def points_csv(points: Sequence[Point]) -> bytes:
    header = (*_POINT, *OUTCOMES)
    return to_csv(header, ([getattr(point, name) for name in header] for point in points))


def inter_csv(inter: Inter) -> bytes:
    return to_csv(InterImage.__struct_fields__, map(astuple, inter.images))


def images_csv(selection: Selection) -> bytes:
    """Lists the compared images in the order of the timeline, then those left out."""
    timeline, names = selection.timeline, selection.scored.names
    compared = [
        (names[version], session, iteration, fields["score"], *(fields[name] for name in OUTCOMES))
        for version, session, iteration, fields in zip(
            selection.column("version").tolist(),
            timeline.session.tolist(),
            timeline.iteration.tolist(),
            count_fields(selection.counts),
            strict=True,
        )
    ]
    left_out = np.flatnonzero(selection.matching & (selection.status != Status.COMPARED))
    rows = np.concatenate([timeline.rows, left_out])
    columns = ["task", "annotation", "labeler", "annotated_at", "lead_time"]
    return to_csv(
        (*_IMAGE, *_COMPARED),
        (
            (
                task,
                annotation,
                labeler,
                selection.scored.name_of(labeler),
                datetime.fromtimestamp(at, UTC).isoformat(timespec="seconds") if at else None,
                None if np.isnan(lead_time) else lead_time,
                Status(status).name.lower(),
                *scored,
            )
            for (task, annotation, labeler, at, lead_time), status, scored in zip(
                selection.scored.images[rows][columns].tolist(),
                selection.status[rows].tolist(),
                [*compared, *[(None,) * len(_COMPARED)] * len(left_out)],
                strict=True,
            )
        ),
    )
