"""No value that a user gives is dropped in silence."""

import json

import click
import pytest
from click.testing import CliRunner

from headstart.cli import headstart
from tests.support.build import box, task


def run(*arguments):
    return CliRunner().invoke(headstart, list(map(str, arguments)))


def single_options(command, path=()):
    for name, below in getattr(command, "commands", {}).items():
        yield from single_options(below, (*path, name))
    for option in command.params:
        if isinstance(option, click.Option) and not (option.multiple or option.is_flag):
            yield path, option


def test_every_single_valued_option_refuses_a_second_value():
    options = list(single_options(headstart))
    assert len(options) > 50
    for path, option in options:
        flag = option.opts[0]
        result = run(*path, flag, *["1"] * option.nargs, flag, *["2"] * option.nargs)
        assert (result.exit_code, f"{flag} is given twice" in result.output) == (2, True), path


def test_a_switch_and_its_opposite_are_refused():
    assert "not both" in run("score", "x", "--weight-by-area", "--no-weight-by-area").output


@pytest.mark.parametrize(
    ("flags", "labelers"),
    [
        ("--labeler 1 --labeler=3", [1, 3]),
        ("--labeler 1,2 --exclude-labeler 2", [1]),
        ("--exclude-labeler 1 --exclude-labeler 2", [3]),
        ("--iou-min 0.2 --iou-min 0.2", [1, 2, 3]),
    ],
)
def test_labeler_filters_take_several(tmp_path, flags, labelers):
    path = tmp_path / "export.json"
    path.write_text(json.dumps([task(n, [box()], [box()], completed_by=n) for n in (1, 2, 3)]))
    report = json.loads(run("score", path, "--json", *flags.split()).stdout)
    assert [row["labeler"] for row in report["by_labeler"]] == labelers
