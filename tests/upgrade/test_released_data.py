"""What commit 2593572 stored opens whole: as a data directory, and as a backup in both databases.

`released.zip` was written by that commit's own commands, which `make_fixture.py` ran on generated
data: on a real Label Studio for the eval set and the gateway, and on the stand-in for the rest.
Its `expected.json` holds what that commit answered. Never make it again with newer code. An answer
may gain keys, and intervals and wording may improve; what was stored may not change.
"""

import json
import random
import zipfile
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from headstart.admin.backup import restore
from headstart.cli import headstart
from headstart.core.service import Service
from headstart.environment import Environment
from headstart.store import gateway
from headstart.web.app import create_app
from tests.scoring.shapes import RANDOM
from tests.support.build import score, task
from tests.support.deployment import TOKEN
from tests.support.ml_backend import Scripted, asked, request_for
from tests.support.real_parts import new_database

ARCHIVE = Path(__file__).with_name("released.zip")
EXPECTED = json.loads(zipfile.Path(ARCHIVE, "expected.json").read_text(encoding="utf-8"))
ANSWERS, PROJECT = EXPECTED["answers"], EXPECTED["project"]
EVAL = ANSWERS[f"projects/{PROJECT}/eval"]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with zipfile.ZipFile(ARCHIVE) as archive:
        archive.extractall(folder)
    return folder


@pytest.fixture(scope="module", params=["in place", "restored", "restored into PostgreSQL"])
def service(request, files, tmp_path_factory):
    folder = files / "data" if request.param == "in place" else tmp_path_factory.mktemp("new")
    variables = {"HEADSTART_DATA_DIR": str(folder), "HEADSTART_TOKEN": TOKEN}
    if "PostgreSQL" in request.param:
        variables["DATABASE_URL"] = new_database(request.getfixturevalue("postgresql"))
    with closing(Service(Environment(variables))) as opened:
        if request.param != "in place":
            restore(opened, files / "headstart.backup")
        yield opened


def get(client, path):
    response = client.get(path)
    assert response.status_code == 200, response.text
    return response


def run(*arguments, variables):
    done = CliRunner().invoke(headstart, list(map(str, arguments)), env=variables)
    assert done.exit_code == 0, (done.output, done.exception)
    return done.stdout


def assert_holds(found, expected, skip=(), where=""):
    """Everything in `expected` is in `found`, but for the keys in `skip`."""
    if isinstance(expected, dict):
        for key in expected.keys() - skip:
            assert_holds(found[key], expected[key], skip, f"{where}/{key}")
    elif isinstance(expected, list):
        for number, pair in enumerate(zip(found, expected, strict=True)):
            assert_holds(*pair, skip, f"{where}/{number}")
    else:
        assert found == (pytest.approx(expected) if type(expected) is float else expected), where


def rescored(old):
    """Answers are scored differently now, so they must be as the same tasks score from a file."""
    rng, tasks = random.Random(1), []
    for number, make in enumerate([*RANDOM.values()][:11] * 2, 1):
        regions = [make(rng) for _ in range(4)]
        tasks.append(task(number, regions[:3], regions[1:]))
    fresh = score(tasks, **old["settings"])
    assert fresh["by_kind"][:8] == old["by_kind"][:8]  # the shapes
    return {key: fresh[key] for key in old}


def test_scores_of_every_kind(client):
    assert len(ANSWERS["projects/1/report"]["by_kind"]) == 11
    keys = "summary left_out by_kind points settings"
    for path in (path for path in ANSWERS if "/report" in path):
        expected = {key: ANSWERS[path][key] for key in keys.split()}
        if path.startswith("projects/1/"):
            expected = rescored(expected)
        assert_holds(get(client, f"/api/{path}").json, expected, skip={"low", "high"}, where=path)
    assert get(client, "/api/projects/1/report").json["most_corrected"][0]["panels"]
    for page in ("/", "/projects/1", "/projects/2", f"/projects/{PROJECT}"):
        get(client, page)


def test_settings_alerts_and_recorded_predictions(client):
    for path, expected in ANSWERS.items():
        if path.endswith(("settings", "alerts", "predictions")):
            assert_holds(get(client, f"/api/{path}").json, expected, where=path)


def test_kept_reports(client, service, tmp_path):
    for body in EXPECTED["kept"]:
        kept = json.loads(body)
        id_, project = kept["report_id"], kept["project"]
        assert get(client, f"/api/reports/{id_}").text == body
        assert project["title"] in get(client, f"/reports/{id_}").text
        arguments = "report", project["id"], "--id", id_, "--html", tmp_path / "page.html"
        assert project["title"] in run(*arguments, variables=service.environment.variables)


def test_the_frozen_eval_set_and_its_scores(client, service):
    found = get(client, f"/api/projects/{PROJECT}/eval").json
    assert_holds(found, {key: EVAL[key] for key in ("set", "progress", "in_training")})
    assert_holds(found["versions"], EVAL["versions"], skip={"intervals", "change"})
    sha256 = EVAL["set"]["sha256"]
    run("eval", "verify", PROJECT, "--sha256", sha256, variables=service.environment.variables)


def test_the_gateway_keeps_its_login_and_each_task_s_arm(client, service, files):
    experiment = get(client, f"/api/projects/{PROJECT}/report").json["experiment"]
    assert_holds(experiment, {"blind_share": 0.5, "blind_images": 4, "prelabeled_images": 4})
    (rules,) = json.loads((files / "data/gateway/rules.json").read_text()).values()
    with service.database.read() as connection:
        route = gateway.get(connection, PROJECT)
        arms = connection.exec_driver_sql("SELECT * FROM gateway_arms").mappings().all()
    tasks = [asked(arm["task_id"], created_at=moment(arm["born"])) for arm in arms]
    with Scripted() as backend:
        with service.database.write() as connection:
            gateway.put(connection, PROJECT, replace(route, url=backend.url))
        app = create_app(service, wake=lambda: None)
        app.extensions["gateway"].refresh(service.database)
        reply = app.test_client().post(
            f"/ml/{PROJECT}/predict",
            json=request_for(*tasks, *rules["held_out"]),
            auth=("headstart", rules["route"]["password"]),
        )
    withheld = [
        ANSWERS[f"projects/{PROJECT}/tasks/{t['id']}/predictions"][0]["withheld"] for t in tasks
    ]
    assert [not slot for slot in reply.json["results"]] == withheld + [True] * 4


def moment(milliseconds):
    return datetime.fromtimestamp(milliseconds / 1000, UTC).isoformat()


def test_the_secrets(service):
    secrets = {path.name: path.read_text() for path in service.environment.secret_files()}
    names = "webhook-secret", "alert-webhook-secret"
    assert secrets == {name: zipfile.Path(ARCHIVE, f"data/{name}").read_text() for name in names}


def test_an_exported_eval_set(files, tmp_path):
    variables, folder = {"HEADSTART_DATA_DIR": str(tmp_path)}, files / "eval"
    run("eval", "verify", folder, "--sha256", EVAL["set"]["sha256"], variables=variables)
    boxes = json.loads((folder / "coco.json").read_text())["annotations"]
    (tmp_path / "found.json").write_text(json.dumps([box | {"score": 1} for box in boxes]))
    sides = "--truth", folder / "eval-set.json", "--predictions", tmp_path / "found.json"
    scores = json.loads(run("eval", "score", *sides, "--json", variables=variables))
    assert (scores["correct"], scores["map"]) == (4, pytest.approx(1))


def test_prune_decisions(files):
    arguments = "prune", files / "footage", "--decisions", files / "prune-decisions.json", "--json"
    manifest = json.loads(run(*arguments, variables={"HEADSTART_DATA_DIR": str(files / "data")}))
    assert [frame["path"] for frame in manifest["frames"] if frame["keep"]] == EXPECTED["pruned"]
