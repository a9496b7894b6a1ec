import json
from pathlib import Path

import numpy as np
import pytest

from headstart.errors import InputError
from headstart.metrics import scorer
from headstart.metrics.detections import Detections
from headstart.metrics.gate import check_gate
from headstart.metrics.labels import LabeledImage, LabelSet
from headstart.metrics.measures import EvalOptions
from tests.support.build import annotation, box, prediction
from tests.support.coco import coco_files


@pytest.fixture
def gate(run):
    def call(truth, old, new, status, *options):
        for name, content in {"truth": truth, "old": old, "new": new}.items():
            Path(f"{name}.json").write_text(json.dumps(content))
        files = "--truth", "truth.json", "--predictions", "new.json", "--baseline", "old.json"
        return run("score", *files, "--max-drop", 0.02, *options, status=status)

    return call


def test_an_overall_drop_fails_and_a_gain_passes(gate):
    truth, results = coco_files(100, 3, 1)
    assert "The gate FAILED" in gate(truth, results, results[::2], 1)
    for old in (results, results[::2]):
        found = gate(truth, old, results, 0, "--json")["gate"]
        assert (found["passed"], found["too_small"], found["classes"]) == (True, False, [])


def test_one_class_fails_the_gate_though_the_rest_got_better(gate):
    truth, results = coco_files(100, 4, 1)
    old = [r for n, r in enumerate(results) if r["category_id"] == 2 or n % 2]
    # Still found at an IoU of 0.5, but placed less well.
    new = [
        r | {"bbox": [x, y, width * (0.8 if r["category_id"] == 2 else 1), height]}
        for r in results
        for x, y, width, height in [r["bbox"]]
    ]
    found = gate(truth, old, new, 1, "--json")["gate"]
    assert found["difference"]["change"] > 0
    assert [(one["class"], one["clear"]) for one in found["classes"]] == [("class 2", True)]


def test_a_class_on_two_images_does_not_fail_the_gate(gate):
    truth, results = coco_files(100, 3, 1)
    truth["categories"].append({"id": 9, "name": "rare"})
    rare = [{"image_id": n, "category_id": 9, "bbox": [1, 1, 9, 9]} for n in (1, 2)]
    truth["annotations"] += rare
    said = gate(truth, results[::9] + rare, results, 0)
    assert "too little evidence to fail the gate: “rare”" in said


@pytest.mark.parametrize(("images", "step", "status"), [(8, 10**6, 0), (40, 25, 0), (40, 18, 1)])
def test_a_small_set_says_so(gate, images, step, status):
    truth, results = coco_files(images, 1, 1)
    fewer = [one for n, one in enumerate(results, 1) if n % step]
    assert "too small to tell" in gate(truth, results, fewer, status)


def test_equal_models_seldom_fail_by_a_class():
    rng, image = np.random.default_rng(0), np.repeat(np.arange(60), 4)
    boxes = np.c_[np.tile(np.arange(4) * 150, 60), np.zeros(240), np.full((240, 2), 100)]
    labels = rng.integers(12, size=240)
    true = Detections(image, labels, boxes, np.ones(240), image < 0, 0 * image)
    truth = LabelSet([LabeledImage()] * 60, true, list("abcdefghijkl"))

    def scored():
        guess = true._replace(box=boxes + rng.normal(0, 8, boxes.shape), score=rng.random(240))
        return scorer.score(truth, truth._replace(detections=guess), EvalOptions(for_gate=True))

    models = [scored() for _ in range(8)]
    gates = [check_gate(a, b, 0.02) for a in models for b in models if a is not b]
    assert any(found.classes for found in gates)
    assert np.mean([any(one.clear for one in found.classes) for found in gates]) <= 0.05


def test_the_baseline_may_be_a_version_in_the_same_file(run):
    tasks = [
        {
            "id": n,
            "data": {"image": f"{n}.jpg"},
            "annotations": [annotation(n, [box()])],
            "predictions": [prediction(n, [box()], "v1"), prediction(n, [box()] * (n % 2), "v2")],
        }
        for n in range(1, 41)
    ]
    Path("t.json").write_text(json.dumps(tasks))
    files = "score", "--truth", "t.json", "--predictions", "t.json", "--max-drop", 0.02
    found = run(*files, "--model-version", "v2", "--baseline-version", "v1", "--json", status=1)
    assert (found["model_version"], found["baseline"], found["recall"]) == ("v2", "v1", 0.5)
    run(*files, "--model-version", "v1", "--baseline-version", "v2")
    for more, message in [
        ((), "needs a baseline"),
        (("--baseline", "t.json"), "Choose one with --baseline-version"),
        (("--baseline-version", "v2"), "with itself"),
    ]:
        with pytest.raises(InputError, match=message):
            run(*files, "--model-version", "v2", *more)
