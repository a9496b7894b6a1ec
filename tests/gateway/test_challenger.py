"""Two backends behind one gateway."""

import random
import threading
import time

import numpy as np
import pytest
from msgspec.structs import replace

from headstart.core.backend import route_of
from headstart.gateway.challenger_result import compare_split
from headstart.gateway.promotion import promote
from headstart.gateway.route import store_route
from headstart.labelstudio.backend import basic
from headstart.store.gateway import Challenger
from headstart.store.gateway_records import Side
from tests.support.build import box
from tests.support.challenger_study import first_winner, split
from tests.support.deployment import on_both_databases
from tests.support.ml_backend import Scripted
from tests.support.real_parts import wait_for


@pytest.fixture
def rival():
    with Scripted() as server:
        server.version = "big-v7"
        server.predict = lambda task: {"result": [box(60)], "model_version": server.version}
        yield server


@pytest.fixture
def challenge(gateway, service, rival):
    def challenge(share=0.5, wait=20.0):
        challenger = Challenger(rival.url, ("other", "login"), share, wait, id=1)
        route = replace(route_of(service, gateway.project.id), challenger=challenger)
        store_route(service, gateway.project.id, route)
        gateway.relay.refresh(service.database)

    return challenge


def by_challenger(slot):
    return slot["result"][0]["value"]["x"] == 60


@pytest.mark.parametrize("name", [{}, {"model_version": "v1"}])
def test_chance_picks_the_backend_and_nothing_tells_which(gateway, backend, rival, challenge, name):
    backend.predict = lambda task: {"result": [box()], "score": 0.9} | name
    challenge(share=0.3)
    slots = gateway.predict(*range(1, 1001))
    theirs = [*map(by_challenger, slots)]
    assert 250 < sum(theirs) < 350
    assert [by_challenger(gateway.predict(task)[0]) for task in range(1, 21)] == theirs[:20]
    assert {type(slot) for slot in slots} == {dict}
    assert {(*slot, slot.get("model_version")) for slot in slots} == {
        ("result", "score", *name, name.get("model_version"))
    }
    assert gateway.post("setup", {}).json == {"model_version": "v1"}


def test_both_get_setup_and_training_but_no_eval_labels(gateway, backend, rival, challenge):
    challenge()
    gateway.hold_out(2)
    gateway.post("setup", {"schema": "<View/>"})
    for task in (2, 1):
        gateway.post("webhook", {"action": "ANNOTATION_CREATED", "annotation": {"task": task}})
    wait_for(lambda: len(rival.received) == 2)
    sent = [sorted((call.path, call.body) for call in one.received) for one in (backend, rival)]
    assert sent[0] == sent[1]
    assert {call.headers["Authorization"] for call in rival.received} == {basic(("other", "login"))}


@pytest.mark.parametrize(
    "fault", [(500, {}, {}), (200, b"<html>", {}), (200, {"results": ["x"]}, {}), "down"]
)
def test_the_champion_answers_for_a_challenger_that_fails(rival, challenge, work, report, fault):
    challenge()
    rival.fault = lambda call: fault
    if fault == "down":
        rival.__exit__()
    work(range(1, 31))
    found = report()
    comparison = found["comparison"]
    assert (found["summary"]["kept"], comparison["challenger"]["images"]) == (30, 0)
    assert 5 < comparison["fallbacks"] == 30 - comparison["champion"]["images"]


def test_a_challenger_that_hangs_is_waited_for_once(gateway, rival, challenge):
    release = threading.Event()
    rival.fault = lambda call: release.wait(120) and None
    challenge(share=0.99, wait=1)
    began = time.monotonic()
    for task in range(1, 41):
        assert not by_challenger(gateway.predict(task)[0])
        assert gateway.post("webhook", {"action": "ANNOTATION_CREATED"}).status_code == 200
    assert time.monotonic() - began < 20  # where waiting each time would take 40 s
    assert len(rival.calls("/predict")) == 1
    release.set()
    wait_for(lambda: by_challenger(gateway.predict(1)[0]))


def nearly_right(error):
    """Five cars on each image, each off by a random distance of about `error`."""

    def predict(task):
        draws = random.Random(f"{error} {task['id']}")
        return {
            "result": [box(x + abs(draws.gauss(0, error)), width=10) for x in range(0, 100, 20)]
        }

    return predict


def lenient(task, regions):
    """Keeps whatever is nearly right, and moves the rest."""
    return [
        region if region["value"]["x"] - x < 2 else box(x, width=10, id=region["id"])
        for x, region in zip(range(0, 100, 20), regions, strict=True)
    ]


@on_both_databases
@pytest.mark.parametrize("better", ["champion", "challenger"])
def test_the_better_model_wins_with_lenient_labelers(
    gateway, backend, rival, client, challenge, work, report, better
):
    errors = (1.5, 5) if better == "champion" else (5, 1.5)
    backend.predict, rival.predict = map(nearly_right, errors)
    challenge()
    gateway.post("setup", {})
    work(range(1, 21), lenient)
    early = report()["comparison"]
    assert early["better"] is None
    assert early["more_tasks"] >= 40

    for tasks in (range(21, 91), range(91, 101)):
        work(
            tasks,
            lenient,
            lambda task, regions: 2.0 + 5 * sum(r["value"]["x"] % 20 >= 2 for r in regions),
        )
        found = report()
    comparison = found["comparison"]
    champion, challenger = comparison["champion"], comparison["challenger"]
    assert (comparison["better"], comparison["more_tasks"]) == (better, 0)
    assert (champion["version"], challenger["version"]) == ("v1", "big-v7")
    assert champion["images"] + challenger["images"] == found["summary"]["images"] == 100
    assert comparison["difference"]["value"] == pytest.approx(
        challenger["score"] - champion["score"]
    )
    assert (challenger["seconds"] < champion["seconds"]) == (better == "challenger")
    (car,) = comparison["by_class"]
    assert car["challenger"] == pytest.approx({key: challenger[key] for key in car["challenger"]})
    assert [alert["type"] for alert in client.get("/api/alerts").json] == [f"{better}_better"]
    current = found["current"]
    assert (current["version"], current["images"]) == ("v1", champion["images"])
    assert found["recent"]["images"] == champion["images"]
    own = [row for row in found["by_version"] if row["first_version"].startswith("challenger")]
    assert [row["session"] for row in own] == [found["challenger_session"]]
    page = client.get(f"/projects/{gateway.project.id}").text
    assert f"The {better} is better" in page
    assert f'<option value="{found["challenger_session"]}">Challenger</option>' in page


def test_promoting_gives_the_challenger_every_task(
    gateway, backend, client, challenge, work, report
):
    url = f"/api/projects/{gateway.project.id}/promote"
    assert "has no challenger" in client.post(url).json["error"]
    challenge()
    work(range(1, 21))
    assert client.post(url).status_code == 204
    gateway.relay.refresh(gateway.service.database)
    backend.received.clear()
    work(range(21, 26))
    found = report()
    comparison = found["comparison"]
    assert (backend.received, found["current"]["version"]) == ([], "big-v7")
    assert comparison["share"] is None
    assert comparison["champion"]["images"] + comparison["challenger"]["images"] == 20


@pytest.mark.parametrize(("old", "new"), [(["v7", "v8", "v9"], "v7"), (["stock"], "stock")])
def test_a_promoted_model_is_not_taken_for_a_namesake(
    gateway, backend, rival, client, challenge, work, report, old, new
):
    def promote_and_work(tasks):
        assert client.post(f"/api/projects/{gateway.project.id}/promote").status_code == 204
        gateway.relay.refresh(gateway.service.database)
        work(tasks)
        found = report()
        assert found["recent"]["versions"] == 1
        return found["current"]["version"], found["current"]["images"]

    rival.version = new
    for task, name in enumerate(old, start=1):
        backend.version = name
        work([task])
    challenge()
    work(range(11, 31))
    report()
    assert promote_and_work(range(31, 36)) == (f"backend 2: {new}", 5)
    challenge()
    assert promote_and_work(range(41, 44)) == (f"backend 3: {new}", 3)


def test_a_promoted_namesake_is_no_revision(gateway, backend, rival, challenge, work, report):
    backend.version = rival.version = "stock"
    work(range(1, 4))
    gateway.probe()
    challenge()
    report()
    promote(gateway.service, gateway.project.id)
    gateway.relay.refresh(gateway.service.database)
    work(range(4, 6))
    gateway.probe()
    work([6])
    assert [row["last_version"] for row in report()["by_version"]] == ["stock", "backend 2: stock"]

    swapped = replace(route_of(gateway.service, gateway.project.id), url=backend.url)
    store_route(gateway.service, gateway.project.id, swapped)
    gateway.relay.refresh(gateway.service.database)
    work([7])
    gateway.probe()
    work([8])
    assert report()["current"]["version"].startswith("backend 2: stock (revision")


def test_failing_on_the_hard_tasks_does_not_make_a_winner():
    equal = split(np.random.default_rng(0), 2000, 0)
    hard = (equal.side == Side.CHALLENGER) & (equal.credit < equal.total / 2)
    result = compare_split(
        equal._replace(side=np.where(hard, Side.FALLBACK, equal.side)), 0.5, 0.02
    )
    assert result.difference.low > 0
    assert (result.better, result.fallbacks) == (None, hard.sum())


def test_equal_models_stay_equal_and_a_gap_is_found():
    rng = np.random.default_rng(1)
    assert sum(first_winner(split(rng, 2000, 0), 0.05)[0] is not None for _ in range(60)) <= 3
    winners, tasks = zip(
        *(first_winner(split(rng, 2000, 0.1), 0.05) for _ in range(60)), strict=True
    )
    assert set(winners) == {"challenger"}
    assert np.median(tasks) <= 400


def test_a_quick_submit_is_never_credited_to_the_other_backend(
    gateway, client, rival, challenge, work, settle
):
    challenge()
    work(range(1, 21), lambda task, regions: [box(60)])
    settle()  # before the gateway's loop has stored any answer
    found = client.get(f"/api/projects/{gateway.project.id}/report").json
    champion, challenger = (found["comparison"][arm] for arm in ("champion", "challenger"))
    assert (champion["images"] + challenger["images"], challenger["score"]) == (20, 1)
    assert (found["current"]["images"], found["current"]["score"]) == (champion["images"], 0)


def test_the_time_is_the_champions_and_no_promotion_is_credited_to_a_cut_off(
    gateway, service, client, rival, challenge, label, work, report
):
    def label_with_times(tasks):
        work(
            tasks,
            lambda *_: [box(60)],
            lambda task, shown: 3 if shown[0]["value"]["x"] == 60 else 30,
        )
        return report()

    for task in range(1000, 1006):
        label(task, [box(60)], lead_time=20.0 + task % 2)
    label_with_times(range(1, 21))
    client.put(f"/api/projects/{gateway.project.id}/cutoffs", json={"overall": 0.1})
    challenge()
    assert label_with_times(range(21, 61))["time"]["measured"]["with_prelabels_seconds"] == 30
    for version, seconds in (("v1", 30), ("challenger: big-v7", 3)):
        assert report(version=version)["time"]["measured"]["with_prelabels_seconds"] == seconds

    promote(service, gateway.project.id)
    gateway.relay.refresh(service.database)
    found = label_with_times(range(61, 81))
    assert found["time"]["measured"]["with_prelabels_seconds"] == 3
    assert found["cutoffs"]["applied"]["before"]["images"] == 0
