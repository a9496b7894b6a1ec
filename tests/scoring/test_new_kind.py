"""A new kind of region is one file and one line: a copy of the package is given just those."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import headstart
from headstart.scoring.kinds import KINDS
from tests.scoring.shapes import SIZE, result
from tests.support.build import outcomes, task

SQUARE = f"""
import numpy as np

from headstart.scoring.kinds.base import Kind, checked
from headstart.scoring.kinds.geometry import Extents, may_pair, rectangle


class Square(Kind):
    code = {len(KINDS)}
    name = "square"
    plural = "squares"
    types = ("squarelabels",)
    fields = dict(corner=tuple[float, float], side_length=float)
    on_image = has_area = True

    def read(self, regions):
        numbers = np.array([(*r.value.corner, r.value.side_length) for r in regions.results], float)
        x, y, side = checked(numbers.reshape(-1, 3), "a square needs a side").T
        return Extents(regions.group, x, y, x + side, y + side)

    def areas(self, shapes):
        return (shapes.right - shapes.left) ** 2

    def overlaps(self, predicted, final):
        return may_pair(predicted, self.areas(predicted), final, self.areas(final))

    def outlines(self, shapes):
        return [[rectangle(*edges)] for edges in zip(*shapes[1:])]
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    root = tmp_path_factory.mktemp("source")
    package = Path(shutil.copytree(Path(headstart.__file__).parent, root / "headstart"))
    (package / "scoring/kinds/square.py").write_text(SQUARE)
    listing = package / "scoring/kinds/__init__.py"
    listing.write_text(listing.read_text().replace(",\n)", ',\n    "square:Square",\n)'))

    def run(*arguments):
        command = [sys.executable, "-m", "headstart", *arguments, "--json"]
        environment = os.environ | {"PYTHONPATH": str(root), "HEADSTART_DATA_DIR": str(root)}
        done = subprocess.run(command, capture_output=True, text=True, env=environment)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


def square(x, side=40, label="car", **more):
    return result("squarelabels", {"corner": [x, 0], "sideLength": side}, label, **SIZE | more)


def test_the_report(run, tmp_path):
    predicted = [square(0), square(100), square(200), square(300)]
    final = [square(0), square(110), square(200, label="dog"), square(400)]
    path = tmp_path / "export.json"
    path.write_text(json.dumps([task(1, predicted, final), task(2, [square(0, None)], [])]))
    report = run("score", path)
    once = dict.fromkeys(["kept", "adjusted", "class_changed", "deleted", "missed"], 1)
    assert outcomes(report) == once
    assert [(row["kind"], row["score"]) for row in report["by_kind"]] == [("square", 0.4)]
    assert [entry["cause"] for entry in report["unreadable"]] == ["a square needs a side"]
    assert "1 image" in report["verdict"]["text"]


def test_the_eval_score(run, tmp_path):
    truth, predictions = tmp_path / "truth.json", tmp_path / "predictions.json"
    true = {"result": [square(0), square(100)]}
    guessed = {"result": [square(0, score=0.9), square(300, score=0.8)]}
    frame = {"id": 1, "data": {"image": "1.jpg"}}
    truth.write_text(json.dumps([frame | {"annotations": [true]}]))
    predictions.write_text(json.dumps([frame | {"predictions": [guessed]}]))
    scores = run("eval", "score", "--truth", truth, "--predictions", predictions)
    assert scores["f1"] == pytest.approx(0.5)
    assert scores["map"] == pytest.approx(51 / 101)  # recall 0 to 0.5, of 101 steps
