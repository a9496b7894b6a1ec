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
