"""An eval set's whole life, on the real Label Studio with a small backend."""

import hashlib
import json
import uuid
from contextlib import closing

import pytest

from headstart.core.service import Service
from headstart.environment import Environment
from headstart.errors import NotFoundError
from headstart.evalset.sets import file_of
from tests.support.build import BOX_CONFIG, box
from tests.support.eval_sets import Detector, picture, serving
from tests.support.pictures import copies
from tests.support.real_parts import wait_for

SIZE = {"original_width": 100, "original_height": 100}


@pytest.fixture
def training(label_studio, deployment):
    """Twelve uploaded frames in four clips, the first of which a labeler has begun."""
    project, _ = label_studio.create_project(BOX_CONFIG)
    files = {f"f{x}": (f"frame_{x}.png", picture(x)) for x in range(0, 72, 6)}
    label_studio.api.request("POST", f"api/projects/{project}/import", files=files)
    for task in tasks_of(label_studio, project):
        x = int(task["data"]["image"].rpartition("_")[2].removesuffix(".png"))
        data = task["data"] | {"clip": f"clip{x // 18}", "x": x}
        label_studio.call("PATCH", f"tasks/{task['id']}/", {"data": data})
        if not x:
            label_studio.call("POST", f"tasks/{task['id']}/annotations/", {"result": [box()]})
    deployment.variables |= label_studio.variables | {"HEADSTART_EVAL_SECONDS": "2"}
    deployment.variables[f"HEADSTART_BACKEND_PASSWORD_{project}"] = "backend-secret"
    deployment.run("connect", project)
    return project


@pytest.fixture
def people(label_studio):
    name = uuid.uuid4().hex
    second = label_studio.call("POST", "users/", {"username": name, "email": f"{name}@example.com"})
    return label_studio.call("GET", "current-user/whoami")["id"], second["id"]


def tasks_of(label_studio, project):
    return label_studio.call("GET", "tasks/", project=project, review="true", fields="all")["tasks"]


def label(label_studio, task, person, shift=0, **more):
    body = {"result": [box(x=task["data"]["x"] + shift, **SIZE, **more)], "completed_by": person}
    return label_studio.call("POST", f"tasks/{task['id']}/annotations/", body)["id"]


def test_the_whole_cycle(label_studio, deployment, training, people, tmp_path):
    def run(*arguments, status=0):
        return deployment.run("eval", *arguments, status=status)

    def result(*arguments, status=0):
        return json.loads(run(*arguments, "--json", status=status).stdout)

    def api():
        return deployment.http.get(f"/api/projects/{training}/eval").raise_for_status().json()

    # Create.
    made = result("create", training, "--size", 5, "--episode-field", "clip")
    copy = made["set"]["eval_project"]
    assert (made["set"]["frames"], made["in_training"], made["set"]["model_had_run"]) == (
        6,
        6,
        False,
    )
    settings, tasks = label_studio.call("GET", f"projects/{copy}/"), tasks_of(label_studio, copy)
    assert (settings["label_config"], settings["maximum_annotations"]) == (BOX_CONFIG, 2)
    assert "clip0" not in {task["data"]["clip"] for task in tasks}
    assert "not a training project" in deployment.run("connect", copy, status=2).stderr
    assert len(result("check-leakage", training, "--project", training, status=1)["leaks"]) == 6
    assert result("hold-out", training) == {"removed": 6, "left": []}
    assert result("check-leakage", training, "--project", training)["checked"] == 6

    # Agree. One task is disputed, and one was labeled from a planted prediction.
    disputed, planted, *rest = tasks
    for task in rest:
        label(label_studio, task, people[0])
        label(label_studio, task, people[1], shift=1)
    label(label_studio, disputed, people[0], shift=8)
    right = label(label_studio, disputed, people[1])
    label(label_studio, planted, people[0])
    tainted = label(label_studio, planted, people[1], origin="prediction")
    still_open = {task["task"]: task for task in result("agree", training, status=1)["open"]}
    assert {id_: task["problems"][0]["reason"] for id_, task in still_open.items()} == {
        disputed["id"]: "low_overlap",
        planted["id"]: "prediction",
    }
    assert still_open[disputed["id"]]["url"].endswith(f"/{copy}/data?task={disputed['id']}")
    run("resolve", training, "--task", disputed["id"], "--keep", right)

    # Freeze.
    assert "came from a prediction" in run("freeze", training, status=1).stdout
    label_studio.call("DELETE", f"annotations/{tainted}/")
    label(label_studio, planted, people[1])
    frozen = result("freeze", training)["set"]
    assert frozen["state"] == "frozen"

    # Versions are scored as they appear, and nothing is stored in Label Studio.
    detector = Detector()
    with serving(detector) as url:
        login = {
            "auth_method": "BASIC_AUTH",
            "basic_auth_user": "me",
            "basic_auth_pass": detector.password,
        }
        label_studio.call(
            "POST", "ml/", {"project": training, "url": url, "title": "test", **login}
        )
        deployment.serve()
        wait_for(lambda: api()["versions"], 120, what=lambda: f"{api()}\n{deployment.log()}")
        label_studio.call("PATCH", f"annotations/{right}/", {"result": []})
        detector.version, detector.error = "v2", 0
        wait_for(lambda: api()["versions"][1:] and api()["progress"]["edited"], 120, what=api)
        assert result("score", training)["map"] == pytest.approx(1)

    # A worse candidate under the live version's name fails the gate, and changes nothing else.
    candidate = Detector()
    candidate.version = "v2"
    with serving(candidate) as url:
        address = url.replace("//", f"//me:{candidate.password}@")
        gated = result("score", training, "--backend", address, "--max-drop", 0.02, status=1)
    assert (gated["live"], gated["baseline"], gated["gate"]["too_small"]) == (False, "v2", True)
    assert [one["id"] for one in api()["candidates"]] == [gated["id"]]
    assert api()["words"]["title"] == "The model really got better"
    run("remove", training, "v2")
    assert "was live" in run("remove", training, "v2", status=2).stderr
    found = deployment.report(training)["eval"]
    assert [(v["version"], round(v["scores"]["map"], 6)) for v in found["versions"]] == [
        ("v1", 0.4),
        ("v2", 1),
    ]
    assert found["versions"][1]["difference"]["map"]["change"] == pytest.approx(0.6)
    assert (found["progress"]["edited"], found["set"]["sha256"]) == (
        [disputed["id"]],
        frozen["sha256"],
    )
    assert len(detector.projects) == 1
    assert not any(t["predictions"] for p in (training, copy) for t in tasks_of(label_studio, p))

    # The set outlives the training project.
    label_studio.call("DELETE", f"projects/{training}/")
    shown = label_studio.api.request("GET", planted["data"]["image"].lstrip("/")).content
    assert shown == picture(planted["data"]["x"])
    run("export", training, "set")
    assert result("verify", "set", "--sha256", frozen["sha256"])["files"] == 6
    assert result("score", "--truth", "set", "--predictions", "set/coco.json")["f1"] == 1
    next((tmp_path / "set/images").iterdir()).write_bytes(b"other")
    run("verify", "set", status=1)

    # Leakage.
    (tmp_path / "train").mkdir()
    (tmp_path / "train/fine.png").write_bytes(picture(0))
    run("check-leakage", "set", "train")
    (tmp_path / "train/renamed.png").write_bytes(shown)
    (tmp_path / "train/smaller.jpg").write_bytes(copies(shown)["half"])
    leaks = result("check-leakage", "set", "train", status=1)["leaks"]
    assert [leak["file"] for leak in leaks] == ["train/renamed.png", "train/smaller.jpg"]


def test_one_labeler_needs_a_review_and_nobodys_work_is_deleted(
    label_studio, deployment, training, people
):
    made = deployment.json("eval", "create", training, "--size", 2, "--labelers", 1)
    tasks = tasks_of(label_studio, made["set"]["eval_project"])
    source = next(
        t for t in tasks_of(label_studio, training) if t["data"]["x"] == tasks[0]["data"]["x"]
    )
    label(label_studio, source, people[0])
    assert str(source["id"]) in deployment.run("eval", "hold-out", training, status=1).stdout
    assert len(tasks_of(label_studio, training)) == 11

    for task in tasks:
        label(label_studio, task, people[0])
    assert "second must review" in deployment.run("eval", "freeze", training, status=1).stdout
    own = deployment.run("eval", "resolve", training, "--task", tasks[0]["id"], status=2)
    assert "second person" in own.stderr
    deployment.run("eval", "resolve", training, "--all-reviewed", "--reviewer", people[1])
    deployment.run("eval", "freeze", training)

    assert "never extended" in deployment.run("eval", "create", training, status=2).stderr
    again = deployment.json("eval", "create", training, "--size", 2, "--seed", 1, "--replace")
    assert (again["set"]["number"], again["earlier_sets"][0]["state"]) == (2, "archived")


def test_a_copy_that_would_not_show_leaves_nothing_behind(label_studio, deployment):
    title = uuid.uuid4().hex
    project, _ = label_studio.create_project(BOX_CONFIG, title=title)
    for file in (("whole.png", picture(6)), ("cut.png", picture(0)[:60])):
        label_studio.api.request("POST", f"api/projects/{project}/import", files={"file": file})
    deployment.variables |= label_studio.variables
    deployment.run("connect", project)
    refused = deployment.run("eval", "create", project, "--size", 2, "--hold-out", status=2)
    assert "cut.png of task" in refused.stderr
    assert label_studio.call("GET", "projects/", title=title)["count"] == 1
    assert len(tasks_of(label_studio, project)) == 2
    with closing(Service(Environment(deployment.variables))) as service:
        service.project(project)
        with pytest.raises(NotFoundError, match="has the file"):
            file_of(service, project, hashlib.sha256(picture(6)).hexdigest())


def test_the_demo_shows_both_curves(deployment, page, tmp_path):
    versions = deployment.json("demo", "--no-serve")["eval"]["versions"]
    assert versions[0]["scores"]["map"] < versions[-1]["scores"]["intervals"]["map"]["low"]
    page.goto((tmp_path / "headstart-demo.html").as_uri() + "#eval")
    page.wait_for_selector("#eval-chart .points > *")
    assert page.locator("#eval-chart .points > *").count() == 2 * len(versions)
