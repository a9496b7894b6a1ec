"""Several files that make one list of tasks."""

import json

import pytest

import headstart
from tests.support.build import at, box, task

OURS, OTHER = [box(id="a"), box(50, id="b")], [box(11, id="c")]
KEPT, MOVED = [box(id="a", origin="prediction")], [box(12, id="a", origin="prediction-changed")]


@pytest.fixture
def score(tmp_path):
    def run(files, **options):
        for name, content in files.items():
            (tmp_path / name).write_text(json.dumps(content, indent=2))
        return headstart.score(tmp_path, **options)

    return run


def exported(final=KEPT, ids=(1,), number=1):
    return task(number, [], final) | {"data": {"a": 1, "image": "1.jpg"}, "predictions": list(ids)}


def to_import(*results, **more):
    predictions = [{"model_version": "v7", "result": result} for result in results]
    return {"data": {"image": "1.jpg", "a": 1}, "predictions": predictions, **more}


def stored(number=1, id_=1, final=KEPT, **more):
    """As Label Studio 1.23 writes it to target storage, less the fields that are not read."""
    inside = {"id": number, "data": {"a": 1, "image": "1.jpg"}, "total_predictions": 1}
    annotation = task(number, [], final)["annotations"][0]
    return annotation | {"id": id_, "task": inside, "completed_by": {"id": 1}} | more


@pytest.mark.parametrize(
    ("export", "imports", "deleted"),
    [
        (exported(), [to_import(OURS)], 1),
        (exported(), [to_import(OURS, id=1, annotations=[], updated_at=at(999))], 1),
        (exported(), [to_import(OURS), to_import(OURS), to_import(OTHER)], 1),
        (exported(MOVED), [to_import(OTHER), to_import(OURS)], 1),
        (exported([]), [to_import(OURS)], 2),
        (exported(ids=[5, 1]), [to_import(OURS, OTHER)], 1),
        (exported(ids=[1, 9]), [to_import(OURS)], 1),  # a backend added one later
        # Where it is not sure which prediction was opened, none is taken.
        (exported(), [to_import(OTHER)], None),
        (exported(), [to_import(OURS) | {"data": {"image": "2.jpg"}}], None),
        (exported([]), [to_import(OURS), to_import(OTHER)], None),
        (exported([], ids=[1, 9]), [to_import(OURS)], None),
        (exported(), [to_import(OURS, OURS)], None),
    ],
)
def test_an_export_beside_its_import_file(score, export, imports, deleted):
    report = score({"export.json": [export], "import.json": imports})
    compared = deleted is not None
    assert (report.summary.images, report.summary.deleted) == (compared, deleted or 0)
    assert report.left_out["prediction_unknown"] == (not compared)


@pytest.mark.parametrize("later", ["2026-03-01T06:30:00-05:00", "2026-03-01T11:00:00.5Z"])
def test_the_later_state_is_found_whatever_the_offset(score, later):
    old = task(1, OURS, OURS) | {"updated_at": "2026-03-01T13:00:00+02:00"}
    new = task(1, OURS, KEPT) | {"updated_at": later}
    assert score({"a.json": [new], "b.json": [old]}).summary.deleted == 1


def test_a_fixed_model_that_the_export_has_only_as_ids(score):
    report = score({"export.json": [exported()]}, model_version="v7")
    assert report.left_out["prediction_unknown"] == 1
    checks = " ".join(report.verdict.checks)
    assert "by id" in checks and "No annotated task" not in checks
    assert score({"import.json": [to_import(OURS)]}, model_version="v7").summary.kept == 1


def test_a_folder_from_target_storage(score):
    files = {"1": stored(), "2": stored(id_=2), "3": stored(2, 3, [], parent_prediction=None)}
    alone = score(files)
    assert (alone.left_out["prediction_unknown"], alone.left_out["no_prediction"]) == (2, 1)
    assert "import" in " ".join(alone.verdict.checks)
    joined = score({"import.json": [to_import(OURS)], "1.json": stored(final=[], updated_at=at(5))})
    assert (joined.summary.images, joined.summary.kept, joined.summary.deleted) == (2, 1, 3)


def test_target_storage_with_the_copy_of_the_prediction():
    report = headstart.score([stored(prediction={"id": 1, "result": OURS})])
    assert (report.summary.kept, report.summary.deleted) == (1, 1)
