import json
import math
import os
import subprocess
import sys

import numpy as np
import pytest

import headstart
from headstart.labelstudio import batches, documents, slices
from headstart.labelstudio.export import Export
from headstart.report import from_file
from headstart.settings import Settings
from tests.scoring.shapes import CASES
from tests.support.build import at, box, task
from tests.support.deployment import COMMAND

TASKS = [task(n, [box(label="vélo 🚲"), box(50)], [box(n, label="vélo 🚲")]) for n in range(1, 9)]
WHOLE = json.dumps(TASKS, ensure_ascii=False)
LINES = [json.dumps(one) for one in TASKS]


@pytest.fixture
def score_file(tmp_path):
    def score(content):
        path = tmp_path / "export.json"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return headstart.score(path)

    return score


@pytest.fixture
def small_batches(monkeypatch):
    """Each task is then a batch of its own."""
    for module in (slices, batches):
        monkeypatch.setattr(module, "SLICE_BYTES", 100)


def with_data(value):
    return [one | {"data": {"extra": value}} for one in TASKS]


FORMS = {
    "byte-order mark and CRLF": "\ufeff" + json.dumps(TASKS, indent=2).replace("\n", "\r\n"),
    "UTF-16": WHOLE.encode("utf-16"),
    "lines": "\r\n".join(LINES) + "\r\n\r\n",
    "page": json.dumps({"total": 8, "tasks": TASKS}),
    "pages that overlap": json.dumps({"tasks": TASKS[:5]}) + json.dumps({"tasks": TASKS[3:]}),
    "two lists": f"{json.dumps(TASKS[:5])}\n{json.dumps(TASKS[5:])}",
    "NaN": json.dumps(with_data([math.nan, -math.inf, "NaN ]}" * 9000]), indent=1),
    "NaN in a page": json.dumps({"tasks": with_data(math.nan)}),
    "NaN in lines": "\n".join(map(json.dumps, with_data(math.nan))),
    "half an emoji": json.dumps(with_data(["\ud83d", "\\ud83d", "\udeb2 🚲"])),
    "a huge number": json.dumps(with_data(0)).replace('"extra": 0', '"extra": 1e999'),
    "500 levels": json.dumps(with_data(0)).replace(": 0}}", f": {'[' * 495}{']' * 495}}}}}"),
    "tasks inside a task": json.dumps(with_data(TASKS[:3])),
    "a task's start inside a text": json.dumps(with_data('},{"id":1,"data":' * 9)),
    "a text that ends as a list does": json.dumps(with_data(['x"}]', "[{", {}, {"data": "}"}])),
    "another order of keys": json.dumps([{"meta": {}} | one for one in TASKS]),
    "unannotated tasks": json.dumps([{"id": 50, "data": {}}, *TASKS]),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_report(score_file, form):
    assert score_file(FORMS[form]) == headstart.score(TASKS)


@pytest.mark.parametrize("form", FORMS)
def test_wherever_a_file_is_cut_it_gives_the_same_report(score_file, form, request):
    expected = headstart.score(TASKS)
    request.getfixturevalue("small_batches")
    assert score_file(FORMS[form]) == expected


@pytest.mark.parametrize("indent", [None, 2])
def test_the_usual_export_is_cut_between_its_tasks(tmp_path, small_batches, indent):
    (path := tmp_path / "export.json").write_text(json.dumps(TASKS, indent=indent))
    export = Export(path)
    assert batches.map_batches(export, lambda tasks: [t.id for t in tasks]) == [
        [one["id"]] for one in TASKS
    ]
    assert isinstance(export.raw_tasks, slices.SlicedTasks)
    for opened in (export, Export(path)):
        assert [json.loads(bytes(raw)) for raw in opened.raw_tasks] == TASKS


def test_one_task(score_file):
    assert score_file(LINES[0]) == headstart.score(TASKS[0]) == headstart.score(TASKS[:1])


def test_a_large_file_is_mapped_and_scored_in_batches(score_file, monkeypatch, small_batches):
    expected = headstart.score(TASKS)
    assert (expected.summary.images, expected.summary.deleted) == (8, 8)
    monkeypatch.setattr(documents, "_MAPPED_FROM", 1)
    monkeypatch.setattr(documents, "_RELEASE_EVERY", 100)
    assert score_file(WHOLE) == score_file(FORMS["lines"]) == expected


def test_only_the_command_forks(tmp_path, monkeypatch, small_batches):
    path, expected, forks = tmp_path / "export.json", headstart.score(TASKS), []
    path.write_text(WHOLE)
    monkeypatch.setattr(batches, "BATCHES_PER_PROCESS", 1)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1}, raising=False)
    monkeypatch.setattr(os, "fork", lambda fork=os.fork: forks.append(1) or fork())
    assert (headstart.score(path), forks) == (expected, [])
    assert from_file.report_on_export(path, Settings(), may_fork=True)[0] == expected
    assert len(forks) == (2 if sys.platform == "linux" else 0)


def test_in_a_folder_the_later_state_of_a_task_counts_once(tmp_path):
    (tmp_path / "more").mkdir()
    for one in TASKS:
        (tmp_path / "more" / f"{one['id']}.json").write_text(
            json.dumps(one | {"updated_at": at(9)})
        )
    (tmp_path / "stale.json").write_text(json.dumps([task(1, [box()], []) | {"updated_at": at(1)}]))
    (tmp_path / "._stale.json").write_bytes(b"\0\5")
    (tmp_path / "notes.txt").write_text("not a task")
    assert headstart.score(tmp_path) == headstart.score(TASKS)

    (tmp_path / "other.json").write_text(json.dumps(TASKS[0] | {"project": 2}))
    assert headstart.score(tmp_path).summary.images == 9


def test_standard_input_and_exit_status():
    def run(content):
        return subprocess.run(
            [*COMMAND, "score", "-", "--json"], input=content.encode(), capture_output=True
        )

    assert json.loads(run(WHOLE).stdout)["report_id"] == headstart.score(TASKS).report_id
    assert run("[]").returncode == 0
    refused = run(WHOLE[:-40])
    assert (refused.returncode, refused.stdout, refused.stderr.count(b"\n")) == (2, b"", 1)


REFUSED = {
    "JSON-MIN": (CASES / "export_json_min.json").read_text(),
    "CSV": "annotation_id,annotator,label\n1,1,car\n",
    "YOLO": "0 0.5 0.5 0.2 0.2\n",
    "archive": b"PK\x03\x04\x14\x00\x00\x00\x08\x00\xff",
    "COCO or YOLO": json.dumps({"images": [], "categories": [], "annotations": [{"id": 1}]}),
    "COCO results": json.dumps([{"image_id": 1, "category_id": 1}]),
    "before Label Studio 1.0": json.dumps([{"id": 1, "data": {}}, {"id": 2, "completions": []}]),
    "fields=all": json.dumps({"tasks": [{"id": 1, "data": {}, "total_annotations": 1}]}),
    "without their tasks": json.dumps(TASKS[0]["annotations"]),
    "holds no task": '{"iou_min": 0.3}',
    "is empty": " \n",
    "not a task": WHOLE[:-1] + ", 5]",
    "not valid JSON at byte": WHOLE.replace('"id": 3,', '"id": 3,,'),
    "save it as UTF-8": WHOLE.encode("cp1252", "replace"),
    "more than 500 levels": '[{"data": ' + "[" * 1_000_000,
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_cannot_work_is_refused_with_its_cause(score_file, cause):
    with pytest.raises(headstart.InputError, match=cause):
        score_file(REFUSED[cause])


def test_a_file_is_known_as_cut_off_wherever_it_ends(score_file):
    whole = json.dumps(with_data([math.nan, True, -1.5e-7, "a]"])[:2], indent=1).encode()
    for length in range(1, len(whole)):
        with pytest.raises(headstart.InputError, match="is cut off"):
            score_file(whole[:length])


@pytest.mark.parametrize(
    ("tasks", "way_out"),
    [
        ([], "Submit a task with prelabels"),
        ([{"id": 1, "data": {}, "annotations": []}], "Submit a task with prelabels"),
        (CASES / "ui_live_backend_ordinary_export.json", "headstart connect"),
        ([task(1, [box()], [], "v7", parent_prediction=None)], 'V is one of: "v7"'),
    ],
)
def test_not_scored_yet_names_the_way_out(tasks, way_out):
    report = headstart.score(tasks)
    assert report.efficiency_level == "not_scored_yet"
    assert way_out in " ".join(report.verdict.checks)


@pytest.mark.parametrize(
    "data", [{"text": "half \ud83d"}, {None: 1}, {"at": np.float64("nan")}, {"rows": np.zeros(2)}]
)
def test_what_python_holds_in_a_tasks_data_changes_nothing(data):
    assert headstart.score([one | {"data": data} for one in TASKS]) == headstart.score(TASKS)


def test_python_api(tmp_path):
    tasks = [task(1, [box(np.float32(10), label="<b>")], [box(12, label="<b>")])]
    by_hand = [task(2, None, [box()], lead_time=60)]
    report = headstart.score(tasks, iou_perfect=0.8, by_hand=by_hand, remaining=10)
    assert (report.summary.kept, report.time.saved_seconds) == (1, 600)
    with pytest.raises(headstart.InputError, match="Did you mean iou_min"):
        headstart.score(tasks, iou_mim=0.2)

    shown = headstart.page(report)
    shown.save(tmp_path / "report.html")
    assert report.verdict.headline in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert shown._repr_html_().count("<") == 2


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, headstart; assert 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
