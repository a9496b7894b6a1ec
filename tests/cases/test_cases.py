"""Small exports with known reports. Those named ui_* were captured from the real editor, under
scripted labeling; the others are generated."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from headstart.cli.score import score
from headstart.errors import InputError

HERE = Path(__file__).parent
EXPECTED = json.loads((HERE / "expected.json").read_text())


def assert_holds(found, expected):
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_holds(found[key], value)
    elif isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_holds(*pair)
    else:
        assert found == pytest.approx(expected)


@pytest.mark.parametrize("name", EXPECTED)
def test_case(name):
    case = EXPECTED[name]
    done = CliRunner().invoke(score, [str(HERE / name), "--json", *case["args"]])
    if "exit" in case:
        assert isinstance(done.exception, InputError)
    else:
        assert done.exception is None
        assert_holds(json.loads(done.stdout), case["report"])
