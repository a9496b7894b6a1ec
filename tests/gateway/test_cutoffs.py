"""Cut-offs and `prelabel_from`: what labelers get, and what the report makes of it."""

import json

import pytest

from headstart.analysis.confidence.cutoffs import Cutoffs
from headstart.gateway.hiding import shown_results
from headstart.gateway.route import store_route
from tests.support.build import box, left_out, outcomes
from tests.support.deployment import on_both_databases


@pytest.fixture
def cut(gateway, client):
    def cut(body=None, method="PATCH", path="", status=200):
        url = f"/api/projects/{gateway.project.id}/cutoffs{path}"
        reply = client.open(url, method=method, json=body)
        assert reply.status_code == status, reply.text
        gateway.relay.refresh(gateway.service.database)
        return reply.json

    return cut


def drawing(*boxes):
    """A labeler who keeps the right prelabels, and draws the rest of `boxes`."""

    def final(task, regions):
        shown = {json.dumps(region["value"]): region for region in regions}
        return [shown.get(json.dumps(one["value"]), one | {"origin": "manual"}) for one in boxes]

    return final


def test_a_region_goes_with_all_its_parts_and_relations():
    shape = {"type": "rectangle", "from_name": "r", "to_name": "image", "value": box()["value"]}
    label = {"type": "labels", "from_name": "l", "to_name": "image", "value": {"labels": ["bus"]}}
    low = [shape | {"id": "a", "score": 0.3}, label | {"id": "a"}]
    relation = {"type": "relation", "from_id": "b", "to_id": "a"}
    rest = [box(id="b", score=0.5), box(), "junk", {"type": "unknown", "score": 0.1}]
    prediction = {"result": [*low, relation, *rest], "score": float("nan")}
    assert shown_results(prediction, Cutoffs(0.5)) == rest
    assert shown_results(prediction, Cutoffs(0.5, {"bus": 0.3})) == prediction["result"]
    assert shown_results(prediction | {"score": 0.4}, Cutoffs(0.5)) == [rest[0], *rest[2:]]
    assert shown_results(prediction, Cutoffs(0, {"car": "off"})) == [*low, *rest[2:]]


def test_one_of_several_choices_can_be_switched_off():
    def choosing(*values):
        value = {"choices": list(values)}
        return [{"type": "choices", "from_name": "tags", "to_name": "text", "value": value}]

    cutoffs = Cutoffs(0, {"a": "off", "b": "off"})
    assert shown_results({"result": choosing("a", "c")}, cutoffs) == choosing("c")
    assert shown_results({"result": choosing("a", "b")}, cutoffs) == []


@on_both_databases
def test_hidden_regions_are_recorded_and_judged_but_not_scored(
    gateway, backend, client, cut, work, report
):
    right, wrong = box(score=0.9), [box(40, score=0.2), box(70, label="ghost", score=0.95)]
    backend.predict = lambda task: {"result": [right, *wrong]}
    work(range(1, 31), drawing(box()))
    report()
    assert "takes 50" in cut(None, "POST", "/suggested", status=400)["error"]
    work(range(31, 61), drawing(box()))
    report()
    applied = cut(None, "POST", "/suggested")["applied"]
    assert 0.2 < applied["overall"] <= 0.9
    assert applied["classes"] == {"ghost": "off"}

    work(range(61, 81), drawing(box()))
    work([81], drawing(box(), box(40)))
    found = report()
    assert outcomes(found) == {"kept": 81, "deleted": 120, "missed": 1}
    applied = found["cutoffs"]["applied"]
    assert (applied["before"]["images"], applied["after"]["images"]) == (60, 21)
    scores = applied["before"]["score"], applied["after"]["score"], applied["score_with_hidden"]
    assert scores == pytest.approx((1 / 3, 21 / 22, 22 / 63))
    assert (applied["hidden"], applied["hidden_labeled"], applied["stale"]) == (42, 1, False)
    assert found["confidence"]["regions"]["negatives"] == 41  # the hidden ones, since the rise
    advice = {row["class"]: row["advice"] for row in report(since="2000-01-01")["classes"]["rows"]}
    assert advice == {"car": None, "ghost": None}
    (passed,) = client.get(f"/api/projects/{gateway.project.id}/tasks/81/predictions").json
    assert [region["score"] for region in passed["hidden"]] == [0.2, 0.95]

    assert cut(None, "DELETE")["applied"] is None
    assert len(gateway.predict(99)[0]["result"]) == 3


@pytest.mark.parametrize("blind_share", [0, 0.3])
def test_once_a_cut_off_has_moved_the_score_the_advice_rests_on_the_work_since(
    gateway, backend, cut, work, report, blind_share
):
    def label(tasks):
        work(tasks, drawing(box()), lambda task, shown: [20, 5, 40, 40][len(shown)] + task % 3)
        return report(hourly_rate=3600)

    backend.predict = lambda task: {"result": [box(x, score=1 - x / 80) for x in (10, 40, 70)]}
    gateway.route(blind_share=1)
    label(range(1, 7))
    gateway.route(blind_share=blind_share)
    slow = label(range(7, 101))
    assert slow["decisions"][0]["title"] == "No: they slow labelers down"

    cut({"overall": 0.8})
    soon = label(range(101, 104))
    assert "do not show the effect yet" in soon["notices"][-1]
    assert "has just changed" in soon["decisions"][0]["action"]
    found = label(range(104, 151))
    since = found["cutoffs"]["applied"]["after"]["images"]
    assert (found["current"]["score"], found["trend"]["level"]) == (1, 1)
    assert found["current"]["images"] == found["recent"]["images"] == since
    assert found["time"]["measured"]["saved_per_image"] == pytest.approx(15, abs=1)
    if blind_share:
        times = found["experiment"]["time"], found["experiment"]["past_time"]
        assert [time["saved_per_image"] > 0 for time in times] == [True, False]
    assert found["decisions"][0]["answer"] == "yes"
    assert found["money"]["saved"] < 0  # the slow work still cost what it did
    assert "over all past work" in found["decisions"][0]["evidence"]
    assert (
        "the current model and the time with prelabels go by the work since"
        in found["sample_notes"][0]
    )
    assert not any("effect yet" in notice for notice in found["notices"])
    assert report(since="2000-01-01")["time"]["measured"]["saved_per_image"] < 0

    cut({"overall": 0.81})  # which changes nothing
    assert label(range(151, 181))["current"]["images"] > since
    assert report()["current"]["score"] == report()["cutoffs"]["applied"]["before"]["score"] == 1

    cut(None, "DELETE")
    fallen = label(range(181, 211))
    assert fallen["current"]["score"] == pytest.approx(1 / 3)
    assert fallen["decisions"][0]["title"] == "No: they slow labelers down"
    cut({"overall": 0.8})
    assert label(range(211, 241))["current"]["score"] == 1


def test_a_careless_labeler_does_not_move_the_score(backend, cut, work, report):
    backend.predict = lambda task: {"result": [box(score=0.9), box(40, score=0.9)]}
    work(range(1, 101), drawing(box()), lambda task, shown: 20 + task % 5, completed_by=1)
    cut({"overall": 0.1})
    work(range(101, 161), seconds=lambda task, shown: 1, completed_by=2)
    found = report()
    assert [flag["labeler"] for flag in found["flags"]] == [2]
    assert (found["current"]["score"], found["sample_notes"]) == (0.5, [])


def test_a_suggestion_leaves_a_class_off(backend, cut, work, report):
    predicted = [box(score=0.9), box(40, score=0.5), box(70, label="skis", score=0.3)]
    backend.predict = lambda task: {"result": predicted}
    work(range(1, 61), drawing(box()))
    report()
    cut({"classes": {"skis": "off"}})
    applied = cut(None, "POST", "/suggested")["applied"]
    assert (applied["overall"] > 0.5, applied["classes"]) == (True, {"skis": "off"})


def test_a_hidden_duplicate_does_not_make_a_shown_region_a_deleted_one(backend, cut, work, report):
    backend.predict = lambda task: {"result": [box(13, score=0.9), box(score=0.3)]}
    cut({"overall": 0.5})
    work(range(1, 61), drawing(box()))
    found = report()
    assert outcomes(found) == {"adjusted": 60}
    matrix = found["confidence"]["regions"]["matrix"]
    assert (matrix["positives"]["negative"], matrix["negatives"]["negative"]) == (0, 60)
    assert found["cutoffs"]["applied"]["hidden_labeled"] == 0
    assert found["cutoffs"]["suggested"]["score_as_it_is"] == found["summary"]["score"]


def test_no_suggestion_is_worse_than_the_cut_offs_in_force(backend, cut, work, report):
    def predict(task):
        shy = [box(40, label="shy", score=0.3)] if task["id"] < 4 else []
        return {"result": [box(score=0.9), box(0, 60, score=0.5), *shy]}

    backend.predict = predict
    work([1])
    report()
    cut({"overall": 0.6, "classes": {"shy": 0.2}})
    work(range(2, 62), lambda task, regions: [r for r in regions if r["value"]["y"] < 60])
    suggested = report()["cutoffs"]["suggested"]
    assert (suggested["overall"], suggested["classes"]) == (0.6, {"shy": 0.2})
    assert suggested["in_force"]


def test_a_cut_off_goes_stale_when_what_it_hides_is_right(backend, cut, work, report):
    backend.predict = lambda task: {"result": [box(score=0.9), box(40, label="bus", score=0.3)]}
    cut({"overall": 0.5})
    work(range(1, 61), drawing(box(), box(40, label="bus")))
    found = report()
    assert (found["confidence"]["t1"], found["confidence"]["suggested_t1"]) == (0.5, 0)
    assert found["cutoffs"]["hidden"] == 60
    assert found["cutoffs"]["applied"]["stale"]
    assert found["cutoffs"]["suggested"]["score"] == 1
    assert any("cut-offs are stale" in notice for notice in found["notices"])
    assert cut(None, "POST", "/suggested")["applied"] is None


def test_a_class_has_its_own_cut_off_only_with_enough_behind_it(backend, work, report):
    def predict(task):
        rare = [box(70, 60, label="rare", score=0.9)] if task["id"] < 4 else []
        noise = [box(x, 60, score=0.5) for x in (0, 25)]
        shy = [box(40, label="shy", score=0.3)] if task["id"] % 3 == 0 else []
        return {"result": [box(score=0.9), *noise, *shy, *rare]}

    backend.predict = predict
    work(range(1, 61), lambda task, regions: [r for r in regions if r["value"]["y"] < 60])
    suggested = report()["cutoffs"]["suggested"]
    assert suggested["overall"] > 0.5
    assert (suggested["classes"].get("shy"), "rare" in suggested["classes"]) == (0, False)


@pytest.mark.parametrize(
    "body",
    [{"overall": 40}, {"overall": "off"}, {"classes": {"car": -1}}, {"class": {}}, [], None],
)
def test_a_wrong_cut_off_is_refused(cut, body):
    cut(body, status=400)
    assert cut(None, "GET")["applied"] is None


def test_a_mistyped_class_is_refused(cut, work, report):
    work([1])
    report()
    assert "nearest are 'car'" in cut({"classes": {"Car": 0.5}}, status=400)["error"]
    cut({"classes": {"car": 0.5}})
    assert cut({"overall": 0.2})["applied"]["classes"] == {"car": 0.5}
    assert cut({"classes": {"car": None}})["applied"]["classes"] == {}


def test_the_command_applies_shows_and_undoes(gateway, deployment, stand_in, work, report):
    def run(*arguments, status=0):
        done = deployment.run("cutoff", gateway.project.id, *arguments, status=status)
        return " ".join((done.stdout + done.stderr).split())

    deployment.variables |= gateway.service.environment.variables
    work([1])
    report()
    assert "hides regions below 0.4 and all of “car”" in run("0.4", "--class", "car=OFF")
    assert f"cutoff {gateway.project.id} --off 0.4 --class=car=off`" in run("--off")
    assert "hides nothing" in run()
    assert "NAME=0.6" in run("--class", "car", status=2)
    assert "from 0 to 1" in run("nan", status=2)
    store_route(gateway.service, gateway.project.id, None)
    for refused in ("0.4", "--suggested"):
        assert "--ml-backend URL" in run(refused, status=2)
    assert "would not have helped" in run()
    assert "--ml-backend URL" in run()


def test_the_page_applies_cut_offs(gateway, deployment, backend, work, report, page):
    backend.predict = lambda task: {"result": [box(score=0.9), box(40, score=0.2)]}
    work(range(1, 61), drawing(box()))
    report()
    deployment.variables |= gateway.service.environment.variables
    deployment.serve()
    page.goto(deployment.run("login").stdout.split()[-1])
    page.goto(f"{deployment.url}/projects/{gateway.project.id}#confidence")
    page.click("text=Apply the suggested")
    page.wait_for_selector("#cutoffs strong:text-matches('^regions below 0.2')")
    page.fill("[data-threshold=t1]", "0.45")
    page.click("text=Apply T1")
    page.wait_for_selector("#cutoffs strong:text-is('regions below 0.45')")
    page.click("text=Each class's own")
    page.fill("[data-class=car]", "of")
    page.click("text=Apply these")
    page.wait_for_selector("#cutoffs-message.problem")
    page.fill("[data-class=car]", "Off")
    page.click("text=Apply these")
    page.wait_for_selector("#cutoffs strong:text-is('regions below 0.45 and all of “car”')")
    page.click("text=Hide nothing")
    page.wait_for_selector("text=The gateway hides nothing")


@pytest.fixture
def prelabel_from(gateway, client, report):
    def save(level):
        url = f"/api/projects/{gateway.project.id}/settings"
        assert client.patch(url, json={"prelabel_from": level}).status_code == 200
        return refreshed()

    def refreshed():
        found = report()
        gateway.relay.refresh(gateway.service.database)
        return found

    save.refreshed = refreshed
    return save


@on_both_databases
def test_prelabels_are_withheld_until_they_reach_their_score(
    gateway, backend, client, work, prelabel_from
):
    gateway.route(blind_share=0.3)
    prelabel_from(0.5)
    backend.predict = lambda task: {"result": [box(60 if task["id"] <= 60 else 10)]}
    work(range(1, 85), drawing(box()))  # the last 50 have 24 right, 26 wrong and 26 missed
    found = prelabel_from.refreshed()
    assert found["hold"] == {"prelabel_from": 0.5, "score": pytest.approx(24 / 76), "images": 50}
    assert left_out(found) == {"no_prediction": 84}
    assert found["experiment"]["blind_images"] == found["experiment"]["prelabeled_images"] == 0
    assert "withholds all prelabels" in found["verdict"]["text"]

    work(range(85, 100), drawing(box()))
    assert prelabel_from.refreshed()["hold"] is None
    assert [alert["type"] for alert in client.get("/api/alerts").json] == ["prelabels_shown"]
    assert any(gateway.predict(*range(100, 110)))
    work(range(120, 130))
    assert any("withholds all prelabels" in notice for notice in prelabel_from(0.9)["notices"])
    assert not any(gateway.predict(*range(110, 120)))


def test_a_model_that_is_good_enough_is_not_held_up(gateway, work, prelabel_from):
    work(range(1, 31))
    assert prelabel_from(0.9)["hold"] is None
    assert gateway.predict(31)[0]


def test_a_class_that_still_makes_work_under_its_cut_off_is_one_to_fix(backend, cut, work, report):
    pouches = [box(40, label="pouch", score=0.2), box(70, label="pouch", score=0.95)]
    backend.predict = lambda task: {"result": [box(score=0.9), *pouches]}

    def advice():
        return {row["class"]: row["advice"] for row in report()["classes"]["rows"]}

    labeled = drawing(box(), box(70, label="pouch"), box(20, label="pouch"))
    work(range(1, 61), labeled)
    assert advice() == {"pouch": "cut_off", "car": None}
    cut(None, "POST", "/suggested")
    work(range(61, 81), labeled)
    assert advice() == {"pouch": "fix", "car": None}
