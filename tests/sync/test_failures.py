"""Bad tasks, a Label Studio in trouble, and taking turns."""

import time
from email.utils import formatdate
from queue import SimpleQueue

import pytest
from rq.utils import import_attribute

from headstart.admin import connecting
from headstart.labelstudio.client import LabelStudioError
from headstart.store.tables import inbox
from headstart.sync import batch, queue
from headstart.sync.step import retry_failures, step
from tests.support.deployment import on_both_databases
from tests.support.faulty import absent, refusal, selected
from tests.support.projects import connected, kept, outcomes_of, report_of, submit


@on_both_databases
def test_a_bad_task_blocks_nothing_backs_off_and_is_shown(service, stand_in):
    stand_in.fault = lambda call: 13 in selected(call) and refusal(500)
    project = connected(service, stand_in, map(kept, range(1, 41)))
    assert outcomes_of(service, project) == {"kept": 39}

    for attempts in range(2, 6):
        before = time.time()
        [failure] = retry_failures(service, project.id)
        with service.database.read() as connection:
            [entry] = connection.execute(inbox.select())
        assert failure.task == 13
        assert failure.attempts >= attempts
        assert before <= entry.due_at - 2 ** (failure.attempts - 1) <= time.time()
    cause, way_out = report_of(service, project.id)["notices"]
    assert "Task 13" in cause
    assert "answers 500" in cause
    assert "headstart retry 1" in way_out

    stand_in.fault = None
    assert retry_failures(service, project.id) == []
    assert outcomes_of(service, project) == {"kept": 40}
    assert report_of(service, project.id)["notices"] == []


@on_both_databases
def test_a_task_that_crashes_the_scorer_blocks_nothing(service, stand_in, monkeypatch):
    def read(tasks, reading, real=batch.read_images):
        if any(task.id == 2 for task in tasks):
            raise ValueError("odd\0text")
        return real(tasks, reading)

    monkeypatch.setattr(batch, "read_images", read)
    project = connected(service, stand_in, map(kept, (1, 2, 3)))
    assert outcomes_of(service, project) == {"kept": 2}
    assert "ValueError: odd text" in report_of(service, project.id)["notices"][0]


@pytest.mark.parametrize("fault", [absent, lambda call: refusal(500), lambda call: refusal(429)])
def test_an_outage_blames_no_task_and_is_caught_up(service, stand_in, client, settle, fault):
    project = connected(service, stand_in)
    submit(client, project, kept(1))
    stand_in.fault = fault
    with pytest.raises(LabelStudioError):
        settle()
    [notice] = report_of(service, project.id)["notices"]
    assert "may be out of date" in notice

    stand_in.fault = None
    settle(sweep=True)
    assert outcomes_of(service, project) == {"kept": 1}
    assert report_of(service, project.id)["notices"] == []


@pytest.mark.parametrize(
    ("status", "header", "seconds"),
    [(429, "120", 120), (503, "date", 300), (500, "9" * 400, 3600), (429, "soon", 0.5)],
)
def test_retry_after_is_honoured(service, stand_in, client, status, header, seconds):
    project = connected(service, stand_in)
    submit(client, project, kept(1))
    before = time.time()
    header = formatdate(before + seconds, usegmt=True) if header == "date" else header
    stand_in.fault = lambda call: refusal(status, Retry_After=header)
    stand_in.calls.clear()
    with pytest.raises(LabelStudioError):
        step(service, project.id)
    assert before - 1 <= service.project(project.id).retry_at - seconds <= time.time()
    if seconds > 60:
        step(service, project.id)
        assert len(stand_in.calls) == 1


def test_a_webhook_goes_before_its_own_project_s_backfill(service, stand_in, client):
    project = stand_in.add_project("Generated")
    project.put(map(kept, range(1, 901)))
    connecting.connect(service, project.id)
    step(service, project.id)
    submit(client, project, kept(5000))
    step(service, project.id)
    assert stand_in.fetched()[:2] == [5000, 1]


def test_without_redis_more_projects_than_threads_take_turns(service, monkeypatch):
    turns, left = SimpleQueue(), dict.fromkeys((1, 2, 3), 2)

    def run_step(_service, project_id):
        turns.put(project_id)
        left[project_id] -= 1
        return left[project_id] > 0

    monkeypatch.setattr(queue, "MOST_STEP_THREADS", 1)
    monkeypatch.setattr(queue, "run_step", run_step)
    queue._local_pool(service).submit([1, 2, 3])
    assert [turns.get(timeout=60) for _ in range(6)] == [1, 2, 3, 1, 2, 3]


def test_a_project_has_one_waiting_job_and_it_is_json(redis_url):
    jobs = queue.open_queue(redis_url)
    queue.enqueue(jobs, [1, 11])
    queue.enqueue(jobs, [1, 11, 2])
    assert [list(job.args) for job in jobs.jobs] == [[1], [11], [2]]
    assert jobs.jobs[0].data.startswith(b'["headstart_workers.')


@pytest.mark.parametrize("name", [queue.SYNC_JOB, queue.PING_JOB])
def test_the_dotted_job_names_resolve(name):
    assert import_attribute(name).__name__ == name.rpartition(".")[2]
