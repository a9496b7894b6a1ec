"""Writes `released.zip`: what commit 2593572 stores, and what it answered. All data is generated.

It imports that commit's code and test helpers, so run it from a checkout of it, with
TEST_LABEL_STUDIO_URL and TEST_LABEL_STUDIO_API_KEY naming a real Label Studio:

    PYTHONPATH=. .venv/bin/python PATH/make_fixture.py PATH/released.zip
"""

import json
import os
import random
import shutil
import sys
import tempfile
import uuid
import zipfile
from pathlib import Path

from benchmarks.footage import Belt, Look

from headstart.demo.stand_in import StandIn
from tests.scoring.shapes import RANDOM
from tests.support.build import BOX_CONFIG, box, task
from tests.support.deployment import Deployment
from tests.support.eval_sets import picture
from tests.support.ml_backend import Scripted
from tests.support.real_parts import RealLabelStudio, wait_for
from tests.support.receiver import receiver

SIZE = {"original_width": 100, "original_height": 100}


def with_eval_set_and_gateway(ours, real, backend):
    """Returns the project's id, and its tasks that were asked for predictions."""

    def tasks_of(project):
        return real.call("GET", "tasks/", project=project, review="true", fields="all")["tasks"]

    def label(one, **more):
        x = int(one["data"]["image"].rpartition("_")[2].removesuffix(".png"))
        real.call("POST", f"tasks/{one['id']}/annotations/", {"result": [box(x, **SIZE)], **more})

    project, _ = real.create_project(BOX_CONFIG)
    files = {f"f{x}": (f"frame_{x}.png", picture(x)) for x in range(0, 72, 6)}
    real.api.request("POST", f"api/projects/{project}/import", files=files)
    ours.run("connect", project)
    copy = ours.json("eval", "create", project, "--size", 4)["set"]["eval_project"]
    name = uuid.uuid4().hex
    second = real.call("POST", "users/", {"username": name, "email": f"{name}@example.com"})
    for one in tasks_of(copy):
        label(one)
        label(one, completed_by=second["id"])
    ours.run("eval", "freeze", project)
    ours.run("connect", project, "--ml-backend", backend.url, "--blind-share", 0.5)
    for version, width in (("v1", 40), ("v2", 70)):
        backend.version = version
        backend.predict = lambda _, v=version, w=width: {
            "result": [box(x, score=x / 100 + 0.1, **SIZE) for x in range(0, w, 6)],
            "model_version": v,
        }
        ours.run("eval", "score", project)
    ids = [one["id"] for one in tasks_of(project)]
    for id_ in ids:
        selected = {"selectedItems": {"all": False, "included": [id_]}}
        real.call("POST", "dm/actions", selected, project=project, id="retrieve_tasks_predictions")
    held = {f["source_task"] for f in export(ours, project)["contents"]["frames"]}
    for one in tasks_of(project):
        if one["id"] not in held:
            opened = one["predictions"][0]["id"] if one["predictions"] else None
            label(one, lead_time=5, parent_prediction=opened)
    ours.report_when(project, lambda r: r["summary"]["images"] + sum(r["left_out"].values()) == 8)
    return project, ids


def export(ours, project):
    ours.run("eval", "export", project, "eval")
    return json.loads((ours.folder / "eval" / "eval-set.json").read_text())


def with_every_kind_and_a_stall(ours, stand_in):
    rng, kinds = random.Random(1), []
    for number, make in enumerate([*RANDOM.values()] * 2, 1):
        regions = [make(rng) for _ in range(4)]
        kinds.append(task(number, regions[:3], regions[1:], completed_by=1 + number % 2))
    stalled = [task(n, [box()], [box(60)], f"v{n // 50}") for n in range(101, 801)]
    for title, tasks in (("Every kind", kinds), ("Stalled", stalled)):
        project = stand_in.add_project(title)
        project.put(tasks)
        ours.run("connect", project.id)
    ours.run("settings", 1, "--iou-min", 0.4, "--t1", 0.2, "--t2", 0.8, "--remaining", 900)


def pruned(ours):
    camera = Belt(Look(width=160, height=120), seed=1)
    for frame in range(6):
        camera.save(camera.scene(), ours.folder / "footage" / f"frame_{frame}.jpg")
    group = {"kind": "dark", "action": "keep", "frames": ["frame_4.jpg"]}
    decisions = {"restore": ["frame_2.jpg"], "groups": [group]}  # as the review page saves it
    (ours.folder / "prune-decisions.json").write_text(json.dumps(decisions))
    found = ours.json("prune", "footage", "--decisions", "prune-decisions.json")
    return [frame["path"] for frame in found["frames"] if frame["keep"]]


def main(target, folder):
    real = RealLabelStudio(*(os.environ[f"TEST_LABEL_STUDIO_{n}"] for n in ("URL", "API_KEY")))
    with Deployment(folder) as ours, Scripted() as backend, receiver() as inbox:
        ours.variables |= real.variables | {"HEADSTART_EVAL_SECONDS": "0"}
        ours.variables |= {"HEADSTART_ALERT_WEBHOOK_URL": inbox.url, "HEADSTART_WEBHOOK_SECRET": ""}
        server = ours.serve()
        project, asked = with_eval_set_and_gateway(ours, real, backend)
        server.terminate()
        server.wait()
        with StandIn() as stand_in:
            ours.variables |= stand_in.variables
            server = ours.serve()
            with_every_kind_and_a_stall(ours, stand_in)
            wait_for(
                lambda: [
                    a
                    for a in ours.http.get("/api/alerts").json()
                    if a["project_id"] == 2 and a["deliveries"]
                ]
            )
            kept = [ours.http.post(f"/api/projects/{p}/reports").text for p in (1, 2, project)]
            paths = ["alerts", f"projects/{project}/eval", "projects/1/report?iou_min=0.1"]
            paths += [f"projects/{p}/{w}" for p in (1, 2, project) for w in ("report", "settings")]
            paths += [f"projects/{project}/tasks/{id_}/predictions" for id_ in asked]
            answers = {p: ours.http.get(f"/api/{p}").raise_for_status().json() for p in paths}
            server.terminate()
            server.wait()
        ours.run("backup", "headstart.backup")
        expected = {"project": project, "answers": answers, "kept": kept, "pruned": pruned(ours)}
        for hook in real.call("GET", "webhooks/", project=project):
            real.call("DELETE", f"webhooks/{hook['id']}/")
    (folder / "expected.json").write_text(json.dumps(expected))
    (folder / "headstart.log").unlink()
    shutil.rmtree(folder / "data" / "locks")
    with zipfile.ZipFile(target, "w", zipfile.ZIP_LZMA) as archive:
        for path in sorted(filter(Path.is_file, folder.rglob("*"))):
            archive.write(path, path.relative_to(folder))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], Path(scratch))
