"""A Label Studio export as the truth, where labels began as a model's prelabels."""

import json

import pytest
from click.testing import CliRunner

from headstart.cli import headstart
from headstart.errors import InputError
from headstart.metrics.measures import EvalOptions
from headstart.metrics.score_files import read_truth, score_file
from tests.support.rivals import NEW, OLD, labeled

FROM_OLD = [labeled(n, OLD) for n in range(1, 81)]
BY_HAND = [labeled(n, None) for n in range(81, 121)]


@pytest.fixture
def run(tmp_path):
    def new_against_old(tasks, *more):
        path = tmp_path / "export.json"
        path.write_text(json.dumps(tasks))
        files = ["--truth", str(path), "--predictions", str(path)]
        versions = ["--model-version", "new", "--baseline-version", "old"]
        command = ["eval", "score", *files, *versions, *more]
        return CliRunner().invoke(headstart, command, catch_exceptions=False).stdout

    return new_against_old


def test_the_gate_and_the_difference_rest_on_the_fair_labels(run):
    mixed, fair = (
        json.loads(run(tasks, "--json", "--max-drop", "0.02"))
        for tasks in (FROM_OLD + BY_HAND, BY_HAND)
    )
    assert (mixed["difference"], mixed["gate"]) == (fair["difference"], fair["gate"])
    assert mixed["gate"]["passed"] and mixed["difference"]["map"]["low"] > 0
    origins = mixed["label_origins"]
    assert (mixed["images"], origins["prelabels"]["images"]) == (120, 80)
    assert (origins["no_prelabels"]["map"], origins["versions"]) == (fair["map"], ["old"])
    assert fair["label_origins"] is None
    assert "on 40 images labeled with no prelabels, against old" in run(FROM_OLD + BY_HAND)


def test_corrected_labels_alone_decide_nothing(run):
    change = json.loads(run(FROM_OLD, "--json"))["difference"]["map"]
    assert change["change"] < 0  # the worse model is ahead on its own labels
    assert (change["low"], change["high"]) == (None, None)
    shown = run(FROM_OLD)
    assert "Change" not in shown and "cannot tell which model is better" in shown
    with pytest.raises(InputError, match="favour that model"):
        run(FROM_OLD, "--max-drop", "0.02")


def test_the_best_cutoff_hides_the_junk(tmp_path):
    path = tmp_path / "export.json"
    path.write_text(json.dumps(BY_HAND))
    scored = score_file(
        read_truth(path), path, NEW.version, EvalOptions(at_best_cutoff=True)
    ).scored
    assert 0.29 <= scored.at_best_cutoff.cutoff <= 0.5
    assert scored.evaluation.f1 < 0.6 and scored.at_best_cutoff.f1 > 0.95
