"""Regions that commit 2593572 stored are scored by today's rules once the data is opened."""

import json
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

from headstart.core.service import Service
from headstart.environment import Environment
from headstart.labelstudio.memory import recall
from headstart.report.from_store import project_report
from headstart.store import tasks
from tests.scoring.shapes import result, text
from tests.support.build import box, task
from tests.support.projects import connected, outcomes_of

# As that commit kept a span in HTML: without its labels and its end.
PARTIAL = [result("hypertextlabels", {"start": "/p[1]", "end": "/p[1]", "startOffset": 3}, None)]
STORED = {
    101: ([box(id=1), text("cot", id=1)], [box(id=1), text("cat", id=1)]),
    102: (PARTIAL, PARTIAL),
}


def test_edited_text_and_spans_that_were_stored_in_part(tmp_path):
    with zipfile.ZipFile(Path(__file__).with_name("released.zip")) as archive:
        archive.extractall(tmp_path)
    with closing(sqlite3.connect(tmp_path / "data/headstart.sqlite3")) as old, old:
        for id_, (predicted, final) in STORED.items():
            paired = {"id": 7, "result": predicted}
            regions = json.dumps({"id": id_, "result": final, "headstart_paired": paired}).encode()
            update = "UPDATE annotations SET regions = ? WHERE project_id = 2 AND task_id = ?"
            assert old.execute(update, (regions, id_)).rowcount == 1

    with closing(Service(Environment({"HEADSTART_DATA_DIR": str(tmp_path / "data")}))) as service:
        for settings in ({}, {"iou_min": 0.4}):
            report = project_report(service, 2, settings)[0]
            assert (report.summary.adjusted, report.text.cer) == (1, 1 / 3)
            assert (report.summary.images, report.left_out["prediction_unknown"]) == (699, 1)
        with service.database.read() as connection:
            stamps = tasks.seen(connection, 2, STORED)
            span = recall(tasks.regions(connection, 2, [102])[102][102])
    assert (span.paired, span.parent_prediction) == (None, 7)
    assert [stamps[id_][0] < 0 for id_ in STORED] == [False, True]  # the next sweep fetches it


def test_spans_that_were_stored_whole_are_scored_anew_and_stay(service, stand_in):
    ends = {"start": "/p[1]", "end": "/p[1]", "startOffset": 3, "endOffset": 9}
    span = [result("hypertextlabels", ends)]
    project = connected(service, stand_in, [task(1, span, span)])
    with service.database.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '0010'")
        connection.exec_driver_sql("UPDATE scores SET outcomes = substr(outcomes, 2)")
    with closing(Service(service.environment)) as upgraded:
        assert outcomes_of(upgraded, project) == {"kept": 1}
