"""A version that is graded on labels which began as another model's prelabels."""

import headstart
from tests.support import build
from tests.support.projects import connected
from tests.support.rivals import OLD, labeled

FROM_OLD = [labeled(n, OLD) for n in range(1, 41)]
BY_HAND = [labeled(n, None) for n in range(41, 71)]


def test_another_models_labels_give_no_level_and_no_decision():
    report = headstart.score(FROM_OLD, model_version="new")
    origins = report.label_origins
    assert (report.summary.images, origins.other_prelabels.images) == (40, 40)
    assert (origins.fair.images, origins.other_versions) == (0, ["old"])
    assert (report.efficiency_level, report.current, report.time) == ("not_scored_yet", None, None)
    assert report.verdict.headline == "These labels favour another model"
    assert {decision.answer for decision in report.decisions} == {"unclear"}
    assert "no verdict rests on them" in headstart.page(report).html


def test_the_verdict_is_that_of_the_fair_labels_alone():
    mixed, fair = (
        build.score(tasks, model_version="new", confidence_threshold=0.4)
        for tasks in (FROM_OLD + BY_HAND, BY_HAND)
    )
    assert mixed["summary"]["images"] == 70
    assert mixed["label_origins"]["fair"] == fair["summary"]
    assert mixed["summary"]["score"] < fair["summary"]["score"] - 0.05
    for key in ("efficiency_level", "current", "by_class", "time"):
        assert mixed[key] == fair[key]
    assert "Set apart: 40 images" in mixed["verdict"]["text"]


def test_a_versions_own_labels_count_and_are_said_to_favour_it():
    report = build.score(FROM_OLD + BY_HAND, model_version="old")
    images = {k: v["images"] for k, v in report["label_origins"].items() if k.endswith("labels")}
    assert images == {"no_prelabels": 30, "own_prelabels": 40, "other_prelabels": 0}
    assert "began as its own prelabels" in report["verdict"]["text"]
    assert build.score(FROM_OLD)["label_origins"] is None


def test_prelabels_that_are_not_known_are_not_fair():
    task = labeled(1, OLD)
    del task["predictions"][0]
    assert headstart.score([task], model_version="new").label_origins.other_prelabels.images == 1


def test_a_project_is_graded_as_its_export_is(service, stand_in, client):
    project = connected(service, stand_in, FROM_OLD + BY_HAND)
    url = f"/api/projects/{project.id}"
    live = client.get(f"{url}/report?model_version=new").json
    exported = build.score(FROM_OLD + BY_HAND, model_version="new")
    assert build.findings(live) == build.findings(exported)
    assert (live["model_version"], live["label_origins"]) == ("new", exported["label_origins"])
    assert client.get(f"{url}/images.csv?model_version=new").text.count(",new,") == 70
    assert "On fair labels" in client.get(f"{url}/report.html?model_version=new").text
    assert (
        '"new", "old"' in client.get(f"{url}/report?model_version=nwe").json["verdict"]["checks"][0]
    )
