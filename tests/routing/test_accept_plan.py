import json
import random
import re

import msgspec
import numpy as np
import pytest

import headstart
from headstart.errors import InputError
from headstart.labelstudio.tasks import Prediction, decode_task
from headstart.routing.accept_plan import classes_of
from headstart.routing.audit import Pool, State, binomial_cdf, run_audit
from headstart.scoring.regions import class_name, labels_of, regions_of
from tests.support.open_project import OpenProject, choice
from tests.support.real_parts import ROOT


def plan_of(project, **options):
    return headstart.accept(list(project.tasks.values()), **options)


def audited(project, label=None, **options):
    while (plan := plan_of(project, **options)).audit:
        (label or project.label)(plan.audit)
    return plan


def test_the_sure_tasks_are_accepted_after_an_audit(tmp_path):
    project = OpenProject(4000, labeled=400)
    first = plan_of(project)
    assert (first.state, len(first.audit), first.accept) == ("audit", 100, [])
    plan = audited(project)
    assert plan.state == "ready"
    assert len(plan.accept) > 1800
    assert first.expected == pytest.approx(len(plan.accept), rel=0.25)
    assert project.wrong_share(plan.accept) <= plan.bound == 0.05
    assert not any(project.tasks[id_]["annotations"] for id_ in plan.accept)
    assert len(plan.errors) == round(project.wrong_share(plan.audited) * len(plan.audited))
    assert plan.threshold == min(project.tasks[n]["predictions"][0]["score"] for n in plan.accept)
    assert plan.saved_seconds == 9 * len(plan.accept)
    assert sum(row.accepted for row in plan.by_class) == len(plan.accept)
    assert "1 class has under 30 audited" in plan.notices[-1]

    tasks = list(project.tasks.values())
    random.Random(0).shuffle(tasks)
    (tmp_path / "export.json").write_text(json.dumps(tasks))
    assert headstart.accept(tmp_path / "export.json") == plan
    assert plan_of(project, seed=1).audit


def test_the_binomial_sums_equal_scipys():
    from scipy.stats import binom

    most, trials, chance = (
        np.array([0, 3, 140, 2]),
        np.array([60, 200, 3000, 2]),
        np.array([0.05] * 4),
    )
    assert binomial_cdf(most, trials, chance) == pytest.approx(binom.cdf(most, trials, chance))


@pytest.mark.parametrize("busy", [0, 0.2])
def test_the_promise_holds_where_every_threshold_is_just_over_it(busy):
    """The worst case: confidence says nothing, and any accept is likely to break the promise."""
    draw = np.random.default_rng(0)
    features = np.column_stack([np.ones(3000), *[draw.normal(4, 1, 3000)] * 2, np.zeros((3000, 2))])
    wrong, broken = draw.permutation(3000) < 0.055 * 3000, 0
    for seed in range(100):
        pool = Pool(np.arange(3000), features, np.where(draw.random(3000) < busy, State.BUSY, 0))
        while len((found := run_audit(pool, None, 0.05, seed, 0.05)).wanted):
            pool.state[found.wanted] = np.where(wrong[found.wanted], State.WRONG, State.RIGHT)
        broken += wrong[found.accepted].sum() > 0.05 * len(found.accepted)
    assert broken <= 5


def test_the_estimate_is_of_an_audit_that_passes():
    """A small audit accepts most tasks or none, so the mean of the two never comes true."""
    ratios = []
    for seed in range(25):
        project = OpenProject(300, error=lambda confidence: 0.05)
        project.label(plan_of(project, max_error=0.15, seed=seed).audit)
        first = plan_of(project, max_error=0.15, seed=seed)
        if accepted := audited(project, max_error=0.15, seed=seed).accept:
            ratios.append(len(accepted) / first.expected)
            assert f"about {first.expected} of" in first.words.evidence
            assert "fail, and then none can" in first.words.evidence
    assert len(ratios) > 3
    assert np.median(ratios) == pytest.approx(1, abs=0.25)


def test_a_later_round_says_how_many_have_passed_so_far():
    project = OpenProject(1000, error=lambda confidence: 0.6 * (confidence < 0.9))
    project.label(plan_of(project, max_error=0.15).audit)
    first_round = plan_of(project, max_error=0.15).audit
    for id_ in first_round:  # it goes better than the first sample suggested
        project.tasks[id_]["predictions"][0]["result"] = choice(project.truth[id_])
    project.label(first_round)
    later = plan_of(project, max_error=0.15)
    passed = int(re.search(r"So far it has passed for (\d+) of", later.words.evidence)[1])
    assert 0 < passed <= later.expected
    assert passed <= len(audited(project, max_error=0.15).accept)


def test_past_work_says_early_that_an_audit_will_not_pay():
    project = OpenProject(2000, error=lambda confidence: 0.3, labeled=600)
    plan = plan_of(project)
    assert (plan.state, plan.audit) == ("nothing", [])
    assert "Going by past work" in plan.words.evidence
    assert "--max-error and --restart" in plan.words.action
    assert audited(project, anyway=True).accept == []


def test_a_retrained_model_does_not_replace_the_audited_predictions():
    project = OpenProject(3000)
    project.label(plan_of(project).audit)
    project._error = lambda confidence: 0.5
    project.predict([n for n, task in project.tasks.items() if not task["annotations"]], "v3")
    plan = audited(project)
    assert plan.versions == ["v2"]
    assert plan.accept
    assert project.wrong_share(plan.accept) <= 0.05


def test_tasks_that_are_added_are_audited_before_any_is_accepted():
    project = OpenProject(3000)
    audited(project)
    project._error = lambda confidence: 0.3
    project.add(3000, "v2")
    assert plan_of(project).accept == []
    assert project.wrong_share(audited(project).accept) <= 0.05


def test_skipping_the_hard_audit_tasks_hides_no_error():
    def skip_the_wrong(ids):
        for id_ in ids:
            project.label([id_], was_cancelled=bool(project.wrong_share([id_])))

    project = OpenProject(3000, error=lambda confidence: 0.12)
    plan = audited(project, skip_the_wrong)
    assert plan.accept == []
    assert "nobody can vouch for" in plan.notices[0]


def test_a_flagged_labeler_cannot_vouch_for_the_model():
    project = OpenProject(3000, error=lambda confidence: 0.2)
    project.label(range(1, 200))
    plan = audited(project, lambda ids: project.label(ids, labeler=2, careless=True))
    assert plan.accept == []
    assert "flagged labeler" in plan.notices[0]


def test_a_task_with_a_draft_is_not_accepted():
    project = OpenProject(3000)
    begun = audited(project).accept[:5]
    for id_ in begun:
        project.tasks[id_]["drafts"] = [{"id": 1}]
    plan = plan_of(project)
    assert plan.accept
    assert set(begun).isdisjoint(plan.accept)


@pytest.mark.parametrize("early", [True, False])
def test_a_small_audit_survives_work_on_the_surest_tasks(early):
    project = OpenProject(600, error=lambda confidence: 0)
    if not early:
        audited(project)
    waiting = [task for task in project.tasks.values() if not task["annotations"]]
    for task in sorted(waiting, key=lambda task: -task["predictions"][0]["score"])[:40]:
        task["drafts"] = [{"id": 1}]
    assert len(audited(project).accept) > 200


def box(left, score=None):
    value = {"x": left, "y": 5, "width": 10, "height": 10, "rectanglelabels": ["car"]}
    return {
        "type": "rectanglelabels",
        "from_name": "l",
        "to_name": "i",
        "value": value,
        "score": score,
    }


def test_a_sure_box_is_not_enough_where_others_are_often_missing():
    draw, tasks, truth = random.Random(0), {}, {}
    for id_ in range(1, 4001):
        boxes = [box(20 * n, round(1 - draw.random() ** 3 / 20, 4)) for n in range(id_ % 4)]
        missed = draw.random() < (0.4 if len(boxes) < 2 else 0.005)
        truth[id_] = boxes + [box(85)] * missed
        tasks[id_] = {"id": id_, "annotations": [], "predictions": [{"id": id_, "result": boxes}]}
    while (plan := headstart.accept(tasks.values())).audit:
        for id_ in plan.audit:
            tasks[id_]["annotations"] = [
                {"id": id_, "parent_prediction": id_, "lead_time": 5, "result": truth[id_]}
            ]
    assert len(plan.accept) > 1200
    assert np.mean([len(truth[id_]) > id_ % 4 for id_ in plan.accept]) <= 0.05


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        ({"predictions": [{"result": choice("a")}]}, {}, "no confidences"),
        ({"predictions": [7]}, {}, "No open task has a prediction"),
        ({"predictions": [{"score": 1}], "id": 1}, {}, "an id of its own"),
        ({"predictions": [{"score": 1}]}, {"max_error": 5}, "a share from"),
        ({"predictions": [{"score": 1}]}, {"max_error": float("nan")}, "a share from"),
    ],
)
def test_what_cannot_be_planned_says_why(task, options, message):
    with pytest.raises(InputError, match=message):
        headstart.accept([{"id": n, "annotations": []} | task for n in range(3)], **options)


def test_a_few_tasks_are_not_worth_an_audit():
    plan = plan_of(OpenProject(40))
    assert (plan.state, plan.audit) == ("nothing", [])
    assert "Retrieve Predictions" in plan.words.action


def test_a_result_that_the_editor_never_showed_is_not_accepted_unseen():
    project = OpenProject(1000, error=lambda confidence: 0)
    for task in project.tasks.values():
        prediction = task["predictions"][0]
        prediction["result"] = [choice("rare")[0] | {"id": "hidden"}, *prediction["result"]]
    assert audited(project).accept == []


def test_an_edit_to_the_pilot_does_not_redraw_the_audit():
    draw = np.random.default_rng(0)
    features = np.column_stack([np.ones(3000), *[draw.normal(4, 2, 3000)] * 2, np.zeros((3000, 2))])
    pool = Pool(np.arange(3000), features, np.zeros(3000, np.int64), pilot_errors=[])
    first = run_audit(pool, None, 0.05, 0, 0.05)
    pool.state[first.pilot] = State.WRONG
    assert len(first.wanted)
    assert run_audit(pool, None, 0.05, 0, 0.05).wanted.tolist() == first.wanted.tolist()


@pytest.mark.parametrize(
    ("step", "by_editor", "accepts"),
    [(1, {}, True), (-1, {}, False), (-1, {"origin": "prediction"}, True)],
)
def test_another_order_of_regions_is_a_change_unless_the_editor_made_it(step, by_editor, accepts):
    spans = [
        {"id": name, "from_name": "label", "to_name": "text", "type": "labels"}
        | {"value": {"start": start, "end": start + 3, "labels": [name]}}
        for start, name in ((0, "date"), (9, "time"))
    ]
    project = OpenProject(1000, error=lambda confidence: 0)
    for task in project.tasks.values():
        task["predictions"][0]["result"] = spans

    def label(ids):
        project.label(ids)
        for id_ in ids:
            project.tasks[id_]["annotations"][0]["result"] = [s | by_editor for s in spans[::step]]

    assert bool(audited(project, label).accept) == accepts


def test_classes_are_named_as_the_report_names_them():
    tasks = [
        task
        for path in sorted((ROOT / "tests/cases").glob("ui_*.json"))
        for task in map(decode_task, msgspec.json.decode(path.read_bytes(), type=list[msgspec.Raw]))
    ]
    results = [one.result for task in tasks for one in task.annotations]
    assert len(results) > 20
    for result in results:
        named = set(map(class_name, labels_of(regions_of(result)[0])))
        assert classes_of(Prediction(result=result)) == tuple(sorted(named))
