"""Backfill and reconcile: whatever no webhook announced, the report equals a fresh scoring."""

import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest

from headstart.admin import connecting
from headstart.core.service import Service
from headstart.demo.stand_in import stamp
from headstart.environment import Environment
from headstart.errors import InputError
from headstart.labelstudio import reads
from headstart.labelstudio.client import LabelStudioError
from headstart.sync import sweep
from headstart.sync.step import retry_failures, step
from tests.support.build import findings
from tests.support.deployment import on_both_databases
from tests.support.faulty import refusal, selected
from tests.support.projects import (
    announce,
    connect,
    connected,
    deleted,
    deletion,
    kept,
    outcomes_of,
    report_of,
    scored_afresh,
    submit,
)


@on_both_databases
@pytest.mark.parametrize("count", [0, 100, 101])
def test_backfill_around_the_size_of_a_page(service, stand_in, monkeypatch, count):
    monkeypatch.setattr(reads, "LISTED_AT_ONCE", 100)
    project = stand_in.add_project("Generated")
    project.put(map(kept, range(1, count + 1)))
    assert connect(service, project)[-1] == (count, count)
    report = report_of(service, project.id)
    assert (report["summary"]["kept"], report["notices"]) == (count, [])


def test_backfill_of_100_000_tasks_resumes_where_it_stopped(service, stand_in):
    project = stand_in.add_project("Generated")
    project.put(map(kept, range(1, 100_001)))
    connecting.connect(service, project.id)

    def interrupt(_step, done, _total):
        if done > 2500:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        connecting.backfill(service, project.id, time.time(), interrupt)
    assert "partial" in report_of(service, project.id)["notices"][0]

    connect(Service(service.environment), project)
    assert outcomes_of(service, project) == {"kept": 100_000}
    assert sorted(stand_in.fetched()) == list(range(1, 100_001))


def test_a_capped_page_size_loses_no_task(service, stand_in):
    def cap(call):
        call.query["page_size"] = min(int(call.query.get("page_size", 7)), 7)

    stand_in.fault = cap
    project = connected(service, stand_in, map(kept, range(1, 31)))
    assert outcomes_of(service, project) == {"kept": 30}


def test_a_missing_project_is_an_error_and_registers_nothing(service, stand_in):
    with pytest.raises(LabelStudioError, match="has no project 9"):
        connecting.connect(service, 9)
    assert not stand_in.webhooks


def import_predictions(project):
    """In bulk, which leaves `updated_at` alone."""
    project.tasks[4]["predictions"] = kept(4)["predictions"]


UNANNOUNCED = {
    "imported": lambda project: project.put([deleted(9)]),
    "annotation changed": lambda project: project.put([deleted(2)]),
    "annotation deleted": lambda project: project.put([kept(2) | {"annotations": []}]),
    "task deleted": lambda project: project.tasks.pop(2),
    "all tasks deleted": lambda project: project.tasks.clear(),
    "one deleted, one imported": lambda project: (project.tasks.pop(1), project.put([deleted(9)])),
    "ids reused": lambda project: project.put([kept(3, made=9000) | {"predictions": []}]),
    "predictions imported": import_predictions,
}


@on_both_databases
@pytest.mark.parametrize("change", UNANNOUNCED)
def test_a_change_without_a_webhook_is_found(service, stand_in, settle, change):
    project = connected(service, stand_in, [*map(kept, (1, 2, 3)), kept(4) | {"predictions": []}])
    before = findings(report_of(service, project.id))
    UNANNOUNCED[change](project)
    settle(sweep=True)
    assert before != findings(report_of(service, project.id)) == scored_afresh(project)


def test_a_quiet_project_costs_four_small_calls(service, stand_in, settle, monkeypatch):
    monkeypatch.setattr(sweep, "OVERLAP_SECONDS", 0)
    connected(service, stand_in, map(kept, range(1, 51)))
    stand_in.calls.clear()
    settle(sweep=True)
    assert (len(stand_in.calls), stand_in.fetched()) == (4, [])
    assert "updated_at" in stand_in.calls[-1].query["query"]


def test_what_a_webhook_brought_is_not_fetched_again(service, stand_in, client, settle):
    project = connected(service, stand_in)
    submit(client, project, kept(1))
    settle()
    settle(sweep=True)
    assert stand_in.fetched() == [1]


def test_a_change_that_becomes_visible_late_is_found(service, stand_in, settle):
    project = connected(service, stand_in, [kept(1), kept(2)])
    settle(sweep=True)
    settle(sweep=True)
    project.put([deleted(1)])
    project.tasks[1]["updated_at"] = stamp(datetime.now(UTC) - timedelta(seconds=15))
    settle(sweep=True)
    assert outcomes_of(service, project) == {"kept": 1, "deleted": 1}


def test_a_stamp_from_the_future_hides_no_change(service, stand_in, settle):
    project = connected(service, stand_in, [kept(1), kept(2)])
    project.tasks[2]["updated_at"] = stamp(datetime.now(UTC) + timedelta(days=1))
    settle(sweep=True)
    project.put([deleted(1)])
    settle(sweep=True)
    assert outcomes_of(service, project) == {"kept": 1, "deleted": 1}


def test_the_full_sweep_finds_what_no_count_betrays(service, stand_in, settle, monkeypatch):
    project = connected(service, stand_in, [kept(1), kept(2)])
    project.tasks[1] = deleted(1) | {"updated_at": stamp(datetime(2020, 1, 1))}
    settle(sweep=True)
    assert outcomes_of(service, project) == {"kept": 2}
    monkeypatch.setattr(sweep, "FULL_SWEEP_SECONDS", 0)
    settle(sweep=True)
    assert outcomes_of(service, project) == {"kept": 1, "deleted": 1}


@on_both_databases
def test_announced_deletions_need_no_sweep(service, stand_in, client, settle):
    project = connected(service, stand_in, map(kept, (1, 2, 3)))
    del project.tasks[1]
    project.put([kept(2) | {"annotations": []}])
    announce(client, deletion(project, "tasks", 1, 77))
    announce(client, deletion(project, "annotations", 2, 88))
    announce(client, deletion(project, "tasks", 3))  # late, and for an id that is in use again
    settle()
    assert outcomes_of(service, project) == {"kept": 1}


def test_a_prediction_that_label_studio_deleted_is_remembered(service, stand_in, client, settle):
    project = connected(service, stand_in, [kept(1)])
    submit(client, project, deleted(1, parent_prediction=None) | {"predictions": []})
    settle()
    assert outcomes_of(service, project) == {"deleted": 1}


def test_a_changed_labeling_config_scores_everything_again(service, stand_in, settle):
    project = connected(service, stand_in, [kept(1)])
    project.controls = ["another"]
    settle(sweep=True)
    assert outcomes_of(service, project) == {}


NOTHING = 200, {"total": 0, "tasks": []}, {}
BAD_REPLIES = {
    "500": lambda call: refusal(500),
    "401": lambda call: refusal(401),
    "404": lambda call: refusal(404),
    "no body": lambda call: (200, None, {}),
    "an empty object": lambda call: (200, {}, {}),
    "an empty list": lambda call: call.path == "/api/tasks/" and NOTHING,
    "an empty selection": lambda call: selected(call) and NOTHING,
    "no annotations": lambda call: selected(call) and (200, {"total": 1, "tasks": [{"id": 1}]}, {}),
    "nothing on any task": lambda call: (
        call.path.startswith("/api/tasks/") and (NOTHING if call.query else (200, [], {}))
    ),
}


@pytest.mark.parametrize("reply", BAD_REPLIES)
def test_a_bad_reply_never_erases_history(service, stand_in, client, settle, reply):
    project = connected(service, stand_in, map(kept, (1, 2, 3)))
    stand_in.fault = BAD_REPLIES[reply]
    submit(client, project, deleted(1))
    for _ in range(3):
        with suppress(LabelStudioError):
            settle(sweep=True)
    assert outcomes_of(service, project) == {"kept": 3}
    assert report_of(service, project.id)["notices"]

    stand_in.fault = None
    assert retry_failures(service, project.id) == []
    assert outcomes_of(service, project) == {"kept": 2, "deleted": 1}


def test_deleting_the_project_there_keeps_its_history(service, stand_in, settle):
    project = connected(service, stand_in, [kept(1)])
    del stand_in.projects[project.id]
    with pytest.raises(LabelStudioError):
        settle(sweep=True)
    assert outcomes_of(service, project) == {"kept": 1}
    assert "has no project" in report_of(service, project.id)["notices"][0]


def test_another_project_under_the_same_id_erases_nothing(service, stand_in, client):
    project = connected(service, stand_in, [kept(1)])
    del stand_in.projects[project.id]
    announce(client, deletion(stand_in.add_project("Another"), "tasks", 1))
    with pytest.raises(InputError, match="headstart forget 1"):
        step(service, project.id)
    assert outcomes_of(service, project) == {"kept": 1}


@pytest.mark.parametrize("value", ["soon", "0", "-1", "nan", "86401"])
def test_a_wrong_interval_is_refused(value):
    with pytest.raises(InputError, match="HEADSTART_SWEEP_SECONDS"):
        _ = Environment({"HEADSTART_SWEEP_SECONDS": value}).sweep_seconds
