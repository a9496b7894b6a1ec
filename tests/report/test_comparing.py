"""Which model is better, with generated labelers who keep whatever is nearly right."""

import numpy as np
import pytest

from headstart.analysis.best_cutoff import cross_fit
from headstart.errors import InputError
from headstart.report.comparing.findings import ahead
from headstart.report.comparing.from_scratch import paired_difference
from headstart.report.comparing.models import compare_models
from tests.support import build
from tests.support.projects import connected
from tests.support.rivals import NEW, OLD, labeled, with_eval_set

FROM_OLD = [labeled(n, OLD) for n in range(1, 81)]
BY_HAND = [labeled(n, None) for n in range(81, 141)]


@pytest.fixture
def compare(service, stand_in):
    return lambda tasks, *named: compare_models(
        service, connected(service, stand_in, tasks).id, named
    )


def test_the_better_model_wins_though_most_labels_favour_the_other(compare):
    tasks = FROM_OLD + BY_HAND + [labeled(n, OLD) for n in range(141, 341)]
    naive = [
        build.score(tasks, model_version=v, confidence_threshold=0.4)["summary"]
        for v in ("old", "new")
    ]
    assert naive[0]["score"] > naive[1]["score"]
    found = compare(tasks)
    assert (found.a, found.b, found.better) == ("old", "new", "new")
    (evidence,) = found.evidence
    assert (evidence.source, evidence.a.images, evidence.b.images) == ("no_prelabels", 60, 60)
    assert evidence.a.cutoff == 0 and 0.29 <= evidence.b.cutoff <= 0.5
    # With its junk shown, the better model would lose on these too.
    assert build.score(BY_HAND, model_version="new")["summary"]["score"] < evidence.a.score


def test_the_order_of_the_names_changes_only_the_sign(compare):
    there, back = (compare(BY_HAND, *names) for names in (("old", "new"), ("new", "old")))
    assert there.words == back.words and back.better == "new"
    assert back.evidence[0].difference.value == -there.evidence[0].difference.value


def test_corrected_labels_name_no_winner_whichever_they_began_as(compare):
    found = compare(FROM_OLD + [labeled(n, NEW) for n in range(81, 161)])
    assert (found.better, found.evidence) == (None, [])
    assert found.words.title == "No fair evidence, so no winner"
    assert "at least 30 more tasks with prelabeling off" in found.words.action


def test_too_few_tasks_name_no_winner(compare):
    found = compare(BY_HAND[:20])
    assert (found.better, found.evidence[0].more_tasks) == (None, 10)


def test_tasks_from_scratch_only_need_predictions(compare):
    found = compare(
        [labeled(1, OLD), labeled(2, NEW), *(labeled(n, None, [OLD]) for n in range(3, 43))]
    )
    assert found.better is None
    assert "Import predictions of “new” into Label Studio for the 40 tasks" in found.words.action


def test_predictions_made_after_the_labels_are_avoided_or_pointed_out(compare):
    late = [labeled(n, None) for n in range(200, 240)]
    for task in late:
        task["predictions"][1]["created_at"] = build.at(10**6)
    (alone,), (mixed,) = compare(late).evidence, compare(BY_HAND + late).evidence
    assert "only if neither model was trained on them" in alone.notes[0]
    assert mixed.a.images == 60 and "Left out: 40 images" in mixed.notes[0]


def test_equal_models_are_rarely_called_different_however_often_one_looks():
    rng, cutoffs, called = np.random.default_rng(0), np.arange(5) / 5, 0
    for _ in range(200):
        credit = rng.binomial(5, rng.beta(3, 2, 400), (2, 5, 400)).astype(float)
        called += any(
            ahead(paired_difference(*fitted, np.arange(n)))
            for n in (30, 60, 100, 200, 400)
            for fitted in [
                [cross_fit(cutoffs, c[:, :n], np.full((5, n), 5.0), np.arange(n)) for c in credit]
            ]
        )
    assert called <= 10


@pytest.mark.parametrize(
    ("named", "cause"),
    [
        (["old"], "two model versions"),
        (["old", "old"], "itself"),
        (["old", "neww"], "It has “new”"),
    ],
)
def test_names_that_cannot_be_compared(compare, named, cause):
    with pytest.raises(InputError, match=cause):
        compare(BY_HAND[:5], *named)


def test_an_empty_project(compare):
    assert compare([]).words.title == "Nothing to compare yet"


def test_the_eval_set_decides_and_shows_the_same_frames(service, stand_in, client):
    project = connected(service, stand_in, FROM_OLD)
    url, score = f"/api/projects/{project.id}", with_eval_set(service, client, project.id)
    score(OLD, "old")
    score(OLD._replace(version="twin"), "twin")
    assert client.get(f"{url}/compare").json["better"] is None
    score(NEW, "old")  # a candidate that has kept the live version's name
    found = client.get(f"{url}/compare?examples=true").json
    assert (found["a"], found["b"], found["better"]) == ("old", *["old (candidate)"] * 2)
    (evidence,) = found["evidence"]
    assert (evidence["source"], evidence["metric"]) == ("eval_set", "mAP")
    assert 0.29 <= evidence["b"]["cutoff"] <= 0.5
    shown = [[one["task"] for one in evidence[side]["examples"]] for side in "ab"]
    assert shown[0] == shown[1] and len(shown[0]) == 3
    assert client.get(f"{url}/compare?iou_min=0.5").status_code == 400
