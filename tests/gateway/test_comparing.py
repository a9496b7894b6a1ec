"""`compare` and `--model-version` behind the gateway."""

import random
import time

import pytest
from msgspec.structs import replace

from headstart.core.backend import route_of
from headstart.gateway.promotion import promote
from headstart.gateway.route import store_route
from headstart.report.comparing.models import compare_models
from headstart.store.gateway import Challenger
from tests.support.ml_backend import Scripted
from tests.support.rivals import NEW, OLD, correct, truth, with_eval_set


def answering(server, model):
    server.version = model.version
    server.predict = lambda task: {
        "result": model.predict(task["id"]),
        "model_version": model.version,
    }


def keeping(task, regions):
    return correct(task, regions, random.Random(task))


@pytest.fixture
def split(gateway, service, backend):
    with Scripted() as rival:
        answering(backend, OLD)
        answering(rival, NEW)
        challenger = Challenger(rival.url, None, 0.5, 30.0, id=1)
        route = replace(route_of(service, gateway.project.id), challenger=challenger)
        store_route(service, gateway.project.id, route)
        gateway.relay.refresh(service.database)
        yield


def test_a_challenger_with_no_task_yet_only_needs_labeling(gateway, service, work, report, request):
    id_ = gateway.project.id
    store_route(service, id_, replace(route_of(service, id_), blind_share=1.0))
    gateway.relay.refresh(service.database)
    work(range(1, 41), lambda task, _: truth(task))
    assert report()["left_out"]["no_prediction"] == 40
    request.getfixturevalue("split")
    assert "Keep labeling" in compare_models(service, id_).words.action


def test_the_challenger_wins_at_its_own_cutoff(split, gateway, service, work, report):
    id_ = gateway.project.id
    assert "Keep labeling" in compare_models(service, id_).words.action
    work(range(1, 121), keeping)
    assert report()["comparison"]["better"] == "champion"  # as served, junk and all
    asked = len(gateway.backend.received)

    found = compare_models(service, id_)
    assert (found.a, found.b, found.better) == ("old", "challenger: new", "challenger: new")
    assert f"headstart promote {id_}" in found.words.action
    assert "below 0.3" in found.words.action and f"cutoff {id_}` suggests" in found.words.action
    assert "As labelers got them, the champion" in found.evidence[0].notes[-1]
    back = compare_models(service, id_, ["new", "champion"])
    assert (back.better, back.evidence[0].a) == (found.better, found.evidence[0].b)
    assert back.evidence[0].difference.high == -found.evidence[0].difference.low

    # Label Studio has the champion's name on both arms' predictions.
    for name, arm in (("old", found.evidence[0].a), ("challenger: new", found.evidence[0].b)):
        assert report(model_version=name)["label_origins"]["own_prelabels"]["images"] == arm.images
    assert len(gateway.backend.received) == asked


def test_a_challenger_is_not_taken_for_an_old_champion_of_its_name(
    split, gateway, service, backend, client, work, report
):
    id_ = gateway.project.id
    score = with_eval_set(service, client, id_)

    def eval_scores(*named):
        evidence = {one.source: one for one in compare_models(service, id_, named).evidence}
        assert "challenger_split" in evidence
        return (found := evidence.get("eval_set")) and (found.a.score, found.b.score)

    answering(backend, OLD._replace(version="new"))
    work(range(1, 11), keeping)
    score(OLD, "new")
    answering(backend, OLD)
    score(OLD, "old")
    work(range(11, 131), keeping)
    report()
    assert eval_scores() is None
    score(NEW, "new")
    old, new = eval_scores()
    assert new > old
    assert not compare_models(service, id_, ["old", "new"]).better

    promote(service, id_)
    gateway.relay.refresh(service.database)
    work([131], keeping)
    assert report()["current"]["version"] == "backend 2: new"
    assert eval_scores("old", "backend 2: new") == (old, new)
    assert "has been promoted" in compare_models(service, id_).words.action

    with Scripted() as third:
        answering(third, OLD._replace(version="new"))
        challenger = Challenger(third.url, None, 0.5, 30.0, id=int(time.time() * 1000))
        store_route(service, id_, replace(route_of(service, id_), challenger=challenger))
        gateway.relay.refresh(service.database)
        work(range(132, 142), keeping)
    report()
    found = compare_models(service, id_, ["old", "challenger: new"])
    assert "eval_set" not in [one.source for one in found.evidence]


def test_withheld_predictions_are_graded_on_the_blind_tasks(gateway, backend, work, report):
    answering(backend, OLD)
    gateway.route(blind_share=0.5)
    work(range(1, 21), keeping)
    blind = report()["left_out"]["no_prediction"]
    origins = report(model_version="old")["label_origins"]
    assert origins["no_prelabels"]["images"] == blind > 0
    assert origins["own_prelabels"]["images"] == 20 - blind
