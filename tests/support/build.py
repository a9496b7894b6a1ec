"""Builds small generated tasks, and scores them."""

import json
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec

from headstart.analysis.counts import OUTCOMES
from headstart.analysis.selection import parse_filters
from headstart.demo.stand_in import stamp
from headstart.labelstudio.reading import Reading
from headstart.report.from_file import report_on_export
from headstart.settings import resolve

BOX_CONFIG = """<View><Image name="image" value="$image"/>
<RectangleLabels name="label" toName="image">
<Label value="car"/><Label value="person"/><Label value="dog"/></RectangleLabels></View>"""


def at(seconds):
    return stamp(datetime(2026, 3, 2, tzinfo=UTC) + timedelta(seconds=seconds))


def box(x=10, y=10, width=20, height=20, label="car", rotation=0, **more):
    value = {"x": x, "y": y, "width": width, "height": height, "rotation": rotation}
    return {
        "type": "rectanglelabels",
        "from_name": "label",
        "to_name": "image",
        "value": value | {"rectanglelabels": [label]},
        **more,
    }


def prediction(id_, result, version="v1", made=0, **more):
    return {"id": id_, "model_version": version, "created_at": at(made), "result": result, **more}


def annotation(id_, result, made=100, **more):
    return {"id": id_, "result": result, "created_at": at(made), "lead_time": 5.0, **more}


def task(id_, predicted, final, version="v1", **more):
    """Task, prediction and annotation share the id. With `predicted` None it is labeled by hand."""
    opened = predicted is not None
    more = {"parent_prediction": id_ if opened else None, "made": id_ * 60 + 30, **more}
    return {
        "id": id_,
        "annotations": [annotation(id_, final, **more)],
        "predictions": [prediction(id_, predicted, version, id_ * 60)] if opened else [],
    }


def score(tasks, *, model_version=None, filters=None, **settings):
    """The report on the tasks, as its JSON."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "export.json"
        path.write_text(json.dumps(tasks))
        report, _ = report_on_export(
            path,
            resolve(settings),
            filters=parse_filters(filters or {}),
            reading=Reading(model_version),
        )
    return json.loads(msgspec.json.encode(report))


def outcomes(report):
    """The counts that are not zero."""
    return {name: report["summary"][name] for name in OUTCOMES if report["summary"][name]}


def left_out(report):
    return {reason: count for reason, count in report["left_out"].items() if count}


def graded(predicted, final, **settings):
    return outcomes(score([task(1, predicted, final)], **settings))


def findings(report):
    """What must be equal between the service's report and one on the same tasks from a file."""
    keys = "summary left_out unscored_results unreadable points trend by_class by_version by_kind"
    return {key: report[key] for key in keys.split()}
