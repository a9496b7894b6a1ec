"""Every kind through the webhook, and what only the real editor can make."""

import json
import random

import msgspec
import numpy as np
from label_studio_sdk.converter.brush import decode_rle

from headstart.admin.connecting import connect
from headstart.demo.stand_in import created_webhook
from tests.labelstudio.test_fuzz import damaged_tasks
from tests.scoring.shapes import RANDOM, block, mask, overlap, taxonomy, text
from tests.support.build import findings, outcomes, score, task
from tests.support.deployment import WEBHOOK_SECRET
from tests.support.labeler import Labeler, blank_image

BRUSH_CONFIG = """<View><Image name="image" value="$image"/>
<BrushLabels name="label" toName="image"><Label value="car"/><Label value="dog"/></BrushLabels>
<Taxonomy name="animal" toName="image">
<Choice value="bird"><Choice value="owl"/></Choice></Taxonomy>
<TextArea name="caption" toName="image"/></View>"""


def announce(service, client, stand_in, settle, tasks):
    """Returns the project's id."""
    project = stand_in.add_project("Generated")
    connect(service, project.id)
    settle()
    project.put(tasks)
    for one in tasks:
        body = msgspec.json.encode(created_webhook(project, one))
        secret = {"Authorization": f"Bearer {WEBHOOK_SECRET}"}
        assert client.post("/webhook", data=body, headers=secret).status_code < 300
    settle()
    return project.id


def test_every_kind_scores_as_it_does_from_a_file(service, client, stand_in, settle):
    rng, tasks = random.Random(1), []
    for number, make in enumerate([*RANDOM.values()] * 3, 1):
        some = [make(rng) for _ in range(5)]
        tasks.append(task(number, some[:3], some[2:]))
    project = announce(service, client, stand_in, settle, tasks)

    for settings in ({}, {"iou_min": 0.1, "keypoint_kept_px": 30, "keypoint_paired_px": 100}):
        report = client.get(f"/api/projects/{project}/report", query_string=settings).json
        from_file = score(tasks, **settings)
        assert findings(report) == findings(from_file)
        assert [row["kind"] for row in report["by_kind"]] == list(RANDOM)
        assert report["most_corrected"][0]["panels"] == from_file["most_corrected"][0]["panels"]
    assert client.get(f"/projects/{project}").status_code == 200


def test_damaged_regions_score_as_they_do_from_a_file(service, client, stand_in, settle):
    tasks = []
    for number, one in enumerate(damaged_tasks(random.Random(9), 150), 1):
        try:
            sides = [one[side][0]["result"] for side in ("predictions", "annotations")]
            json.dumps(sides, ensure_ascii=False).encode()  # the stand-in must be able to send it
        except (TypeError, LookupError, UnicodeError):
            continue
        tasks.append(task(number, sides[0] or [], sides[1]))
    project = announce(service, client, stand_in, settle, tasks)
    report = client.get(f"/api/projects/{project}/report").json
    from_file = score(tasks)
    assert (report["summary"], report["left_out"]) == (from_file["summary"], from_file["left_out"])
    assert client.get(f"/projects/{project}").status_code == 200


def test_a_mask_painted_in_the_editor(label_studio, browser):
    predicted = [
        mask(block(40, 40, 200, 120, shape=(400, 800)), id="mask"),
        taxonomy(["bird", "owl"], id="taxonomy"),
        text("An owl", id="text"),
    ]
    prelabeled = {"data": {"image": blank_image()}, "predictions": [{"result": predicted}]}
    project, (id_,) = label_studio.create_project(BRUSH_CONFIG, [prelabeled])
    ui = Labeler(browser, label_studio.url)
    ui.open_stream(project)
    ui.draw("2", (40, 50), (80, 75))
    saved = ui.press("Submit")
    ui.close()

    report = score([label_studio.call("GET", f"tasks/{id_}/")])
    assert outcomes(report) == {"kept": 3, "missed": 1}
    assert [row["kind"] for row in report["by_kind"]] == ["mask", "taxonomy", "text"]

    (stroke,) = [region for region in saved["result"] if region["origin"] == "manual"]
    opacity = decode_rle(stroke["value"]["rle"])[3::4].reshape(400, 800)
    assert len(np.unique(opacity)) > 2  # its edge is soft
    solid = opacity > opacity.max() // 2
    assert solid[250, 480] and not solid[200, 640]
    left_part = solid & (np.arange(800) < 500)
    assert overlap(mask(left_part), stroke) == left_part.sum() / solid.sum()
