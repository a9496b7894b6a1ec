"""Past a limit, one annotation is left out with the cause, in a process held to 1 GB."""

import json
import math
import random
import resource
import subprocess

import pytest

from headstart.scoring import limits
from tests.scoring.shapes import dialogue, key_frame, polygon, result, text, track
from tests.support.build import box, outcomes, score, task
from tests.support.deployment import COMMAND


def comb(teeth):
    points = [(100 * n / teeth, 100 * (n % 2)) for n in range(teeth)] + [(100, -1), (0, -1)]
    return polygon(*(point[::-1] for point in points))


def past_the_limits():
    rng = random.Random(1)
    scribble = polygon(*((rng.random(), rng.random()) for _ in range(20_000)))
    circle = polygon(*((math.cos(n / 8000), math.sin(n / 8000)) for n in range(50_001)))
    words = [part for n in range(200) for part in (box(id=n), text("a" * 300, id=n))]
    return [
        ("40,000,000 bytes", [], [text("a" * 40_000_000)]),
        ("50,000 regions", [], [box()] * 50_001),
        ("2,000,000 pairs", [box()] * 10_000, [box()] * 10_000),
        ("50,000 points", [], [circle]),
        ("20,000 crossings", [], [scribble]),
        ("30,000,000 pairs of polygon edges", [comb(10_000)], [comb(10_002)]),
        (
            "250,000,000 pixels",
            [],
            [result("brushlabels", {"rle": [255, 255, 255, 252, 57, 27, 255]})],
        ),
        ("5,000,000 bytes", [], [result("brushlabels", {"rle": [0] * 5_000_001})]),
        ("1,000,000 frames", [], [track(key_frame(1), frames=10**12)]),
        (
            "200,000,000 frames",
            [track(key_frame(1))] * 20,
            [track(key_frame(1), frames=10**6)] * 20,
        ),
        ("100,000 characters", [text("a")], [text("a" * 100_001)]),
        ("20,000,000 characters", words, words),
        ("2,000 spans", [], [dialogue(n, 0, n + 1, 1) for n in range(2001)]),
    ]


def test_refusals_fit_in_a_gigabyte(tmp_path):
    cases = past_the_limits()
    tasks = [task(n, predicted, final) for n, (_, predicted, final) in enumerate(cases, 1)]
    within = task(99, [box()] * 1400, [box(rotation=1)] * 1400)  # nearly the most pairs
    (tmp_path / "export.json").write_text(json.dumps([*tasks, within]))
    done = subprocess.run(
        [*COMMAND, "score", "--json", tmp_path / "export.json"],
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30)),
    )
    assert (done.returncode, done.stderr) == (0, b"")
    report = json.loads(done.stdout)
    assert outcomes(report) == {"kept": 1400}
    for (limit, _, _), unreadable in zip(cases, report["unreadable"], strict=True):
        assert f"past the limit of {limit}" in unreadable["cause"]


@pytest.mark.parametrize("most", [9, 20])
def test_a_limit_is_for_one_image_and_not_for_its_batch(monkeypatch, most):
    tasks = [task(n, [box()] * 3, [box(12)] * 3) for n in range(1, 8)]
    whole = score(tasks)
    monkeypatch.setattr(limits, "MOST_PAIRS", most)
    assert score(tasks) == whole
