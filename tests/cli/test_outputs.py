"""An output path replaces Headstart's own earlier output, and nothing else."""

import json
import os

import pytest
from click.testing import CliRunner

import headstart
from headstart.cli import headstart as command
from headstart.errors import InputError
from tests.support.projects import deleted, kept

OPTIONS = ["--html", "--points-csv", "--images-csv", "--inter-csv"]


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "export.json").write_text(json.dumps([kept(1), deleted(2)]))
    return lambda *arguments: CliRunner().invoke(command, arguments, catch_exceptions=False)


@pytest.mark.parametrize("option", OPTIONS)
def test_an_empty_file_and_an_earlier_output_are_replaced(run, tmp_path, option):
    (out := tmp_path / "out").touch()
    run("score", "export.json", option, "out")
    first = out.read_bytes()
    out.write_bytes(first + b"stale")
    run("score", "export.json", option, "out")
    assert out.read_bytes() == first != b""
    assert run("score", "export.json", option, os.devnull).exit_code == 0


@pytest.mark.parametrize("option", OPTIONS)
def test_any_other_file_stays(run, tmp_path, option):
    (tmp_path / "link").symlink_to("export.json")
    (tmp_path / "mine.html").write_text("<!doctype html><title>Notes on Headstart</title>")
    (tmp_path / "mine.csv").write_text("task,annotation,remark\n1,1,good", encoding="utf-8-sig")
    run("score", "export.json", OPTIONS[OPTIONS.index(option) - 1], "another kind")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for path in before:
        with pytest.raises(InputError, match="Name another file"):
            run("score", "export.json", option, path.name)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_file_in_the_input_folder_stays(run):
    with pytest.raises(InputError, match="already exists"):
        run("score", ".", "--html", "export.json")


def test_two_outputs_need_two_names(run):
    with pytest.raises(InputError, match="two outputs"):
        run("score", "export.json", "--html", "out", "--points-csv", "./out")


def test_the_other_ways_to_write_a_page_refuse_too(run, tmp_path):
    page = headstart.page(headstart.score("export.json"))
    page.save("page.html")
    page.save("page.html")
    for write in (
        page.save,
        lambda path: run("demo", "--html", path),
        lambda path: run("report", "1", "--html", path),
    ):
        with pytest.raises(InputError, match="already exists"):
            write("export.json")
    assert len(json.loads((tmp_path / "export.json").read_text())) == 2
