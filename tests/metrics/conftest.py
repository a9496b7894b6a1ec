import json

import pytest

from tests.evalset.conftest import run  # noqa: F401


@pytest.fixture
def score(run, tmp_path):  # noqa: F811
    def call(truth, predictions, *options):
        (tmp_path / "truth.json").write_text(json.dumps(truth))
        (tmp_path / "predictions.json").write_text(json.dumps(predictions))
        files = "--truth", "truth.json", "--predictions", "predictions.json"
        return run("score", *files, "--json", *options)

    return call
