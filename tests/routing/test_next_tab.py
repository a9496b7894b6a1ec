"""The Next tab on the stand-in, with the service's part run by hand."""

import time

import numpy as np
import pytest

import headstart
from headstart.analysis.stream import in_stream
from headstart.errors import InputError
from headstart.labelstudio.backend import BackendError
from headstart.report.overview import project_rows
from headstart.routing import next_keeper, next_tab
from headstart.routing.next_keeper import keep_filled
from headstart.store.next_tabs import NextOptions
from tests.support import build
from tests.support.ml_backend import Scripted, hold_out, put_route
from tests.support.projects import connected, deleted, kept, report_of

IDS = np.arange(1, 301)
STREAM = set(IDS[in_stream(IDS)].tolist())
OTHERS = [task for task in IDS[::-1].tolist() if task not in STREAM]  # least confident first


def unlabeled(id_, version="v1", **more):
    made = build.prediction(id_, [build.box(score=1 - id_ / 1000)], version)
    return {"id": id_, "data": {"n": id_}, "predictions": [made] if version else [], **more}


def shown(stand_in):
    """The ids in each tab."""
    return [
        {item["value"] for item in tab["data"]["filters"]["items"]}
        for tab in stand_in.tabs.values()
    ]


def fill(service, progress=next_tab.silent, **options):
    return next_tab.fill_now(service, 1, NextOptions(**{"count": 20} | options), progress)


def label(project, tasks, how=kept):
    project.put(how(task, created_at=build.stamp()) for task in tasks)


def look(service):
    next_tab.save_state(service, 1, due_at=0)
    keep_filled(service, 1)


@pytest.fixture
def project(service, stand_in):
    return connected(service, stand_in, map(unlabeled, IDS.tolist()))


@pytest.fixture
def backend(stand_in, project):
    with Scripted() as made:
        made.version = "v2"
        made.predict = lambda task: {"result": [build.box()], "score": task["data"]["n"] / 1000}
        made.asked = lambda: [call.json["tasks"][0]["id"] for call in made.calls("/predict")]
        stand_in.backends.append({"id": 1, "project": 1, "url": made.url, "model_version": "v2"})
        yield made


def test_it_lists_the_least_confident_of_the_free_tasks(service, stand_in, project):
    done, skipped, drafted, held = OTHERS[:4]
    project.put([kept(done), kept(skipped, was_cancelled=True), unlabeled(drafted, drafts=[{}])])
    hold_out(service, 1, [held, *sorted(STREAM)[:30]])
    (tab,) = fill(service).tabs
    assert tab.least_confident == OTHERS[4:20]
    assert len(tab.random) == 4
    assert set(tab.random) <= set(sorted(STREAM)[30:])
    assert shown(stand_in) == [set(tab.tasks)]
    assert fill(service).tabs == [tab]


def test_audit_tasks_come_first_even_in_a_full_tab(service, stand_in, project, monkeypatch):
    fill(service, keep_filled=True)
    monkeypatch.setattr(next_tab, "audit_tasks", lambda *_: IDS[:25].tolist())
    monkeypatch.setattr(next_keeper, "audit_tasks", next_tab.audit_tasks)
    look(service)
    assert shown(stand_in) == [set(range(1, 21))]
    label(project, range(1, 20))
    look(service)
    (tab,) = next_tab.state_of(service, 1).filled.tabs
    assert (tab.audit, len(tab.tasks)) == (list(range(20, 26)), 20)


def test_a_dry_run_changes_nothing_in_label_studio_or_the_sample(service, stand_in, project):
    assert len(next_tab.fill_now(service, 1, NextOptions(), dry_run=True).tabs[0].tasks) == 100
    assert not stand_in.tabs
    assert not next_tab.state_of(service, 1).periods


def test_with_no_confidence_the_list_is_random_and_every_task_counts(service, stand_in):
    project = connected(service, stand_in, (unlabeled(task, None) for task in IDS.tolist()))
    assert len(fill(service).tabs[0].random) == 20
    assert not next_tab.state_of(service, 1).periods
    label(project, IDS.tolist())
    with pytest.raises(InputError, match="no open task"):
        fill(service)


def test_the_backend_is_asked_only_where_the_stored_version_is_old(service, project, backend):
    project.put(unlabeled(task, "v2") for task in OTHERS[:-40])
    filled = fill(service)
    assert sorted(backend.asked()) == sorted(OTHERS[-40:])
    assert (filled.stored, filled.asked) == (len(OTHERS) - 40, 40)
    assert filled.tabs[0].least_confident == sorted(OTHERS)[:16]


def test_asking_resumes_within_its_limit(service, backend):
    def interrupt(step, done, total):
        if (step, done) == ("Asking the backend", 12):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fill(service, interrupt, ask=30)
    assert fill(service, ask=30).asked == 30
    assert len(backend.asked()) == len(set(backend.asked())) == 30
    fill(service, ask=30)  # the next round: half of them again, and as many new ones
    assert len(set(backend.asked())) == 45


def test_the_backend_rests_as_long_as_it_worked(service, backend):
    began = []
    backend.fault = lambda call: began.append(time.monotonic()) or time.sleep(0.05)
    fill(service, ask=5)
    assert len(began) == 5
    assert np.diff(began).min() >= 0.1


def test_one_failure_is_passed_over_and_a_dead_backend_is_an_error(service, backend):
    backend.fault = lambda call: len(backend.received) == 2 and (500, {}, {})
    assert fill(service, ask=20).asked == 19
    backend.fault = lambda call: (500, {}, {})
    with pytest.raises(BackendError, match="answers 500"):
        fill(service, ask=20)
    assert len(backend.asked()) == 25


def test_the_choice_does_not_depend_on_who_is_blind(service, stand_in, project, backend):
    put_route(service, 1, backend.url, blind_share=0.5)
    lists = []
    for blind in (0, 1):  # a blind task has no stored prediction
        project.put(unlabeled(t, None if t % 2 == blind else "v2") for t in IDS.tolist())
        lists.append(fill(service, ask=60).tabs[0].tasks)
        next_tab.switch_off(service, 1)
    assert lists[0] == lists[1]
    with pytest.raises(InputError, match="blind sample"):
        fill(service, ask=0)


def test_each_labelers_tab_is_topped_up_as_it_runs_low(service, stand_in, project):
    first, second = (tab.tasks for tab in fill(service, labelers=2, keep_filled=True).tabs)
    assert not set(first) & set(second)
    label(project, first[:17] + second[:5])
    look(service)
    assert shown(stand_in) == [set(first), set(second)]
    label(project, first[17:18])
    look(service)
    topped_up, other = shown(stand_in)
    assert (len(topped_up), topped_up & set(first), other) == (20, set(first[18:]), set(second))
    calls = len(stand_in.calls)
    keep_filled(service, 1)  # it is not due yet
    assert len(stand_in.calls) == calls


def test_the_api_has_the_service_fill_it_and_shows_a_failure(service, client, stand_in, backend):
    url = "/api/projects/1/next"
    for wrong in ({"count": 801}, {"count": "many"}, {"size": 1}, []):
        assert client.post(url, json=wrong).status_code == 400
    assert client.post("/api/projects/2/next").status_code == 404
    client.environ_base.pop("HTTP_AUTHORIZATION")
    for call in (client.get, client.post, client.delete):
        assert call(url).status_code == 401
    client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {service.environment.secrets().token}"

    backend.fault = lambda call: (500, {}, {})
    assert client.post(url, json={"count": 10, "ask": 20}).json["requested"]
    keep_filled(service, 1)
    assert "answers 500" in client.get(url).json["error"]
    assert not client.get(url).json["requested"]
    backend.fault = lambda call: None
    assert client.post(url).json["options"]["count"] == 10
    keep_filled(service, 1)
    assert (client.get(url).json["error"], len(shown(stand_in)[0])) == (None, 10)
    assert (client.delete(url).json["options"], stand_in.tabs) == (None, {})


def test_the_current_model_rests_on_the_stream_alone(service, project, settle):
    label(project, OTHERS[-5:])
    fill(service)
    label(project, STREAM)
    label(project, OTHERS[:100], deleted)
    settle(sweep=True)
    report = report_of(service, 1)
    assert (report["current"]["score"], report["current"]["images"]) == (1, len(STREAM) + 5)
    assert report["summary"]["images"] == len(STREAM) + 105
    assert "random stream alone. The other 100 count" in report["sample_notes"][0]
    assert project_rows(service)[0].score == 1
    assert next_tab.switch_off(service, 1).periods[-1].until is None  # the rest is too easy now


def test_after_a_short_try_every_task_counts_again(service, project, settle):
    fill(service)
    label(project, OTHERS[:2], deleted)
    settle(sweep=True)
    next_tab.switch_off(service, 1)
    label(project, OTHERS[-30:])
    settle(sweep=True)
    assert [report_of(service, 1)["current"][key] for key in ("score", "images")] == [1, 30]


@pytest.mark.parametrize("seed", range(3))
def test_an_export_shows_by_itself_whether_confidence_chose(seed):
    rng = np.random.default_rng(seed)

    def export(chosen_from):
        tasks = []
        for number, id_ in enumerate(rng.permutation(10**6)[:1200] + 1):
            chosen = number >= chosen_from and not in_stream(np.array([id_]))[0]
            score = rng.uniform(0.2, 0.4 if chosen else 1)
            final = [build.box()] if rng.random() < score else []
            made = build.task(number, [build.box(score=score)], final, f"v{number // 50}")
            tasks.append(made | {"id": int(id_)})
        return headstart.score(tasks)

    plain, chosen = export(1200), export(400)
    assert (len(plain.sample_notes), len(chosen.sample_notes)) == (0, 1)
    assert chosen.summary.score < 0.5
    assert plain.current.score == pytest.approx(0.6, abs=0.07)
    assert chosen.current.score == pytest.approx(0.6, abs=0.1)
