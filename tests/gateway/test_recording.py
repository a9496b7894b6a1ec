"""From what the gateway served and withheld to the report."""

import msgspec
import pytest

from headstart.admin.connecting import forget
from headstart.store import gateway as stored
from tests.support.build import at, box, left_out, outcomes
from tests.support.deployment import on_both_databases
from tests.support.ml_backend import as_opened, asked
from tests.support.projects import announce, deletion


def copy_of(served, id_=1):
    return served | {"id": id_, "model_version": "v1", "created_at": at(1)}


def arms(report):
    return report["experiment"]["blind_images"], report["experiment"]["prelabeled_images"]


@on_both_databases
@pytest.mark.parametrize("parent", [None, 77])
def test_a_deleted_prediction_is_still_paired_by_its_regions(
    gateway, backend, label, report, parent
):
    served = []
    for backend.version in ("v1", "v2"):
        gateway.post("setup", {})
        served += gateway.predict(1)
    label(1, as_opened(served[0]), parent_prediction=parent, draft_created_at=at(2))
    found = report()
    assert outcomes(found) == {"kept": 1}
    assert [row["first_version"] for row in found["by_version"]] == ["v1"]


def test_a_served_prediction_is_no_second_one_beside_label_studios_copy(gateway, label, report):
    gateway.post("setup", {})
    (served,) = gateway.predict(1)
    # With a new id and a new shape, only "the task's only earlier prediction" can pair it.
    label(1, [box(11, id="copy", origin="prediction-changed")], [copy_of(served)])
    assert report()["summary"]["images"] == 1


def test_a_prediction_recorded_after_its_annotation_was_scored_still_counts(
    gateway, service, label, settle, report, tmp_path
):
    (served,) = gateway.predict(1)
    journal = service.environment.data_dir / "gateway" / "journal"
    on_another_machine = journal.rename(tmp_path / "elsewhere")
    label(1, as_opened(served))
    settle()
    assert outcomes(report()) == {}
    on_another_machine.rename(journal)
    assert outcomes(report()) == {"kept": 1}


@on_both_databases
def test_a_blind_image_is_labeled_by_hand_and_its_prediction_is_kept_privately(
    gateway, client, label, report
):
    gateway.route(blind_share=1)
    assert gateway.predict(1) == gateway.predict(1) == [[]]
    label(1, [box(origin="manual")], draft_created_at=at(2))
    found = report()
    assert (left_out(found), arms(found)) == ({"no_prediction": 1}, (1, 0))
    history = client.get(f"/api/projects/{gateway.project.id}/tasks/1/predictions").json
    assert [(h["withheld"], h["prediction"]["result"]) for h in history] == [(True, [box()])]


def test_who_is_in_neither_arm(gateway, label, report):
    gateway.route(blind_share=1)
    imported = copy_of({"result": [box(id="a")]})
    gateway.predict(asked(1, predictions=[imported]), asked(2, annotations=[{}]), 3, 4, 5, 6)
    label(1, [box()], [imported], parent_prediction=1)
    label(2, [box()])  # labeled before it was first asked for
    label(3, [box()], [imported], parent_prediction=1)  # given a prediction later
    label(4, [box()], born=9)  # another task, with a deleted one's id
    label(5, [], was_cancelled=True)
    label(6, [box()])
    label(7, [box()])  # never asked for
    assert arms(report()) == (1, 0)


def run_experiment(gateway, backend, label, tasks, blind_seconds, prelabeled_seconds):
    """One of the model's two boxes is wrong. Blind labelers never draw it; the others keep it."""
    backend.predict = lambda task: {"result": [box(), box(60, score=0.1)]}
    for task, served in zip(tasks, gateway.predict(*tasks), strict=True):
        if served:
            more = {"parent_prediction": task, "lead_time": prelabeled_seconds + task % 3}
            label(task, as_opened(served), [copy_of(served, task)], **more)
        else:
            label(task, [box(13)], lead_time=blind_seconds + task % 3)


def test_the_experiment_replaces_the_other_baseline_once_there_is_enough(
    gateway, backend, client, label, report
):
    for early in range(1000, 1026):
        label(early, [box()], lead_time=300.0)
    gateway.route(blind_share=0.5)
    run_experiment(gateway, backend, label, range(1, 31), 40, 10)
    found = report()
    assert found["time"]["by_hand_seconds"] > 100
    assert found["experiment"]["more_blind_images"] == 30 - arms(found)[0]

    run_experiment(gateway, backend, label, range(31, 101), 40, 10)
    found = report()
    time, experiment = found["time"], found["experiment"]
    assert time["by_experiment"]
    assert time["by_hand_seconds"] == pytest.approx(41, abs=0.3)
    assert time["measured"]["low"] < 30 < time["measured"]["high"]
    assert found["verdict"]["text"].startswith("By experiment")
    assert experiment["more_blind_images"] == 0
    anchoring = experiment["anchoring"]
    assert (anchoring["seen"], anchoring["withheld"]) == pytest.approx((1, 0.5))
    assert anchoring["waved_through"]["value"] == pytest.approx(1)
    assert "waved through" in found["notices"][0]
    assert "mistakes are waved through" in client.get(f"/projects/{gateway.project.id}").text

    # A threshold that hid nothing from labelers does not change what the experiment found.
    assert report(confidence_threshold=0.5)["experiment"] == experiment
    assert report(labeler=9)["experiment"]["time"] is None
    assert report(session=1)["time"]["by_experiment"]


def test_a_draft_that_lost_its_prelabels_stays_in_its_arm(gateway, label, report):
    gateway.route(blind_share=0.5)
    tasks = range(1, 31)
    for task, served in zip(tasks, gateway.predict(*tasks), strict=True):
        held = [copy_of(served, task)] if served else []
        label(task, [], held, draft_created_at=at(2), lead_time=90.0 if served else 20.0)
    found = report()
    assert left_out(found)["prediction_unknown"] == arms(found)[1]
    assert found["experiment"]["time"]["saved_per_image"] == pytest.approx(-70)
    assert found["experiment"]["anchoring"]["seen"] == pytest.approx(0)


def test_a_prediction_made_after_the_annotation_is_not_the_withheld_one(
    gateway, backend, label, report
):
    gateway.route(blind_share=0.5)
    tasks = range(1, 31)
    for task, served in zip(tasks, gateway.predict(*tasks), strict=True):
        made = label(task, [box(60)], parent_prediction=None)
        if not served:  # quick view asks again, and the model has learned the answer by now
            backend.predict = lambda task: {"result": [box(60)]}
            gateway.predict(asked(task, annotations=[made]))
    assert report()["experiment"]["anchoring"]["withheld"] == pytest.approx(0)


def test_a_slowdown_alerts_once_and_ends_once(gateway, backend, client, label, report):
    def alerts():
        report()
        found = [alert["type"] for alert in client.get("/api/alerts").json]
        return [type_ for type_ in found[::-1] if type_.startswith("slowdown")]

    gateway.route(blind_share=0.5)
    for first in (1, 81):
        run_experiment(gateway, backend, label, range(first, first + 80), 10, 20)
        assert alerts() == ["slowdown"]
    assert report()["verdict"]["headline"] == "The prelabels slow labelers down"
    run_experiment(gateway, backend, label, range(161, 261), 60, 10)
    assert alerts() == ["slowdown", "slowdown_ended"]


def test_records_go_with_their_task_and_with_their_project(gateway, service, client, label, report):
    def recorded():
        with service.database.read() as connection:
            return [row.task_id for row in stored.recorded(connection, project.id, [1, 2, 3])]

    project = gateway.project
    gateway.predict(1, 2)
    label(1, [])
    report()
    del project.tasks[1]
    announce(client, deletion(project, "tasks", 1))
    report()
    assert recorded() == [2]
    gateway.predict(3)
    forget(service, project.id)
    gateway.record()
    gateway.relay.refresh(service.database)
    assert (recorded(), gateway.relay.rules) == ([], {})
    assert (service.environment.data_dir / "gateway" / "rules.json").read_text() == "{}"


@on_both_databases
def test_reopening_a_blind_task_keeps_one_withheld_prediction(gateway, backend, label):
    gateway.route(blind_share=1)
    for opening in range(4):  # stock backends give each region a new id every time
        backend.predict = lambda task, id_=f"r{opening}": {"result": [box(id=id_)]}
        gateway.predict(1)
        if opening == 1:
            gateway.record()
    gateway.predict(asked(1, annotations=[label(1, [])]))
    (kept,) = gateway.history(1)
    assert b'"r3"' in kept.body
    assert kept.labeled_at == 0


def test_a_journal_file_of_the_first_release_is_stored(gateway, service):
    project, folder = gateway.project.id, service.environment.data_dir / "gateway" / "journal"
    page = [(project, 1, 0, False, 0.05, True)], [(project, 1, 0, 9, False, 1.0, 0.0, b"{}")]
    folder.mkdir()
    (folder / "1.page").write_bytes(msgspec.msgpack.encode(page))
    assert [row.digest for row in gateway.history(1)] == [9]
