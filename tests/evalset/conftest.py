import json

import pytest
from click.testing import CliRunner

from headstart.cli import headstart


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs `headstart eval` in this process. Bad input raises its `InputError`."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments, status=0):
        done = CliRunner().invoke(headstart, ["eval", *map(str, arguments)], catch_exceptions=False)
        assert done.exit_code == status, done.output
        return json.loads(done.stdout) if "--json" in arguments else done.stdout

    return call


@pytest.fixture
def score(run, tmp_path):
    def call(truth, predictions, *options):
        (tmp_path / "truth.json").write_text(json.dumps(truth))
        (tmp_path / "predictions.json").write_text(json.dumps(predictions))
        files = "--truth", "truth.json", "--predictions", "predictions.json"
        return run("score", *files, "--json", *options)

    return call
