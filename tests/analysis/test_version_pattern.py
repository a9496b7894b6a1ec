import re

import pytest

from headstart.admin.connecting import connect
from headstart.analysis.versions import parse_version
from headstart.errors import InputError
from headstart.settings import resolve
from headstart.store import projects
from tests.support.build import box, score, task

NESTED = r"(?P<session>(\w+_?)+)-(?P<iteration>\d+)"  # exponential in a backtracking engine
TASKS = [task(1, [box()], [box()], "a" * 40), task(2, [box()], [box()], "run_a-7")]


def iterations(report):
    return [session["last_iteration"] for session in report["sessions"]]


def test_a_pattern_cannot_freeze_the_report():
    assert iterations(score(TASKS, version_pattern=NESTED)) == [0, 7]


@pytest.mark.parametrize(
    "pattern",
    ["a{99999999999}", "a{5000}", "(a{900}){900}", "(?=a)", r"\1", "(" * 240 + ")" * 241],
)
def test_a_pattern_that_cannot_run_is_refused(pattern):
    with pytest.raises(InputError, match=r"^version_pattern"):
        resolve({"version_pattern": "(?P<session>.)" + pattern})


@pytest.mark.parametrize("session", [r"\w+", r"[\w.]+", r"[]\w]{,6}", r"\\?\w+?", ".+"])
@pytest.mark.parametrize("version", ["modèle-12", "模型.b-3", "a]b-1x", "-4"])
def test_a_pattern_means_what_it_does_in_python(session, version):
    pattern = rf"(?P<session>{session})\W(?P<iteration>\d+)\Z"
    match = re.search(pattern, version)
    assert parse_version(version, pattern) == ((match[1], int(match[2])) if match else (None, None))


@pytest.mark.parametrize(
    ("saved", "expected"), [(NESTED, [0, 7]), (NESTED + "(?!x)", [1])], ids=["slow", "refused"]
)
def test_a_pattern_that_was_saved_earlier(service, client, stand_in, settle, saved, expected):
    stand_in.add_project("Belt").put(TASKS)
    connect(service, 1)
    with service.database.write() as connection:
        projects.update(connection, 1, settings={"version_pattern": saved, "iou_min": 0.2})
    settle()
    report = client.get("/api/projects/1/report").json
    assert iterations(report) == expected
    assert report["settings"]["iou_min"] == 0.2
    assert any("saved pattern" in notice for notice in report["notices"]) == (saved != NESTED)
    assert client.patch("/api/projects/1/settings", json={"horizon": 100}).status_code == 200
