import json
import os
import sys
from contextlib import closing

import cv2
import pytest

from headstart.admin.connecting import connect
from headstart.core.service import Service
from headstart.environment import Environment
from headstart.errors import InputError
from headstart.evalset import creating
from headstart.evalset.holding_out import hold_out
from tests.support.deployment import base_variables
from tests.support.footage import unshown_frames
from tests.support.real_parts import logged_in

CONFIG = """<View><Image name="i" value="$photo"/>
<Choices name="c" toName="i"><Choice value="crack"/></Choices></View>"""
MEAN_RED = """async (address) => {
  const image = await createImageBitmap(await (await fetch(address)).blob());
  const canvas = new OffscreenCanvas(image.width, image.height).getContext("2d");
  canvas.drawImage(image, 0, 0);
  const { data } = canvas.getImageData(0, 0, image.width, image.height);
  const red = data.filter((_, n) => n % 4 == 0);
  return red.reduce((a, b) => a + b) / red.length;
}"""


@pytest.fixture
def real(label_studio, monkeypatch):
    for name, value in label_studio.variables.items():
        monkeypatch.setenv(name, value)
    return label_studio


def tasks_of(real, project):
    return real.call("GET", "tasks/", project=project, ordering="id")["tasks"]


def test_uploads_once_and_finds_the_frames_again_in_an_export(still, prune, real, tmp_path):
    cv2.imwrite(str(still / "größer bild.TIF"), cv2.imread(str(still / "cam1/frame_0.jpg"))[::-1])
    project, _ = real.create_project(CONFIG)
    prune(still, "--project", project)
    prune(still, "--project", project, "--keep", "cam2/frame_7.jpg")
    tasks = tasks_of(real, project)
    assert [task["meta"]["camera"] for task in tasks] == [".", "cam1", "cam2", "cam2"]
    uploaded = real.api.request("GET", tasks[-1]["data"]["photo"].lstrip("/")).content
    assert uploaded == (still / "cam2/frame_7.jpg").read_bytes()

    label = {"from_name": "c", "to_name": "i", "type": "choices", "value": {"choices": ["crack"]}}
    for task in (tasks[0], tasks[-1]):
        real.call("POST", f"tasks/{task['id']}/annotations/", {"result": [label]})
    export = real.call("GET", f"projects/{project}/export", exportType="JSON")
    (tmp_path / "export.json").write_text(json.dumps(export))
    frames = prune(still, "--labels", tmp_path / "export.json")["frames"]
    rare = [path for path, frame in frames.items() if "rare_class" in frame["reasons"]]
    assert rare == ["größer bild.TIF", "cam2/frame_7.jpg"]


def test_imports_addresses_once_and_without_held_out_frames(still, prune, real):
    project, _ = real.create_project(CONFIG)
    for _ in range(2):
        prune(still, "--project", project, "--url-prefix", "/frames", "--held-out", "cam2")
    assert [(task["data"], task["meta"]) for task in tasks_of(real, project)] == [
        ({"photo": "/frames/cam1/frame_0.jpg"}, {"camera": "cam1"})
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="needs file names that are not Unicode")
def test_imports_a_folder_whose_name_is_not_unicode(still, prune, real):
    (still / "cam2").rename(still / os.fsdecode(b"caf\xe9"))
    project, _ = real.create_project(CONFIG)
    prune(still, "--project", project, "--url-prefix", "/frames")
    assert [task["meta"]["camera"] for task in tasks_of(real, project)] == ["caf?", "cam1"]


def test_held_out_frames_are_not_imported_again(still, prune, real, tmp_path):
    for path in (still / "cam2").iterdir():
        cv2.imwrite(str(path), 255 - cv2.imread(str(path))[::-1])
    project, _ = real.create_project(CONFIG)
    prune(still, "--project", project)
    variables = base_variables(tmp_path) | real.variables | {"HEADSTART_PUBLIC_URL": real.url}
    with closing(Service(Environment(variables))) as service:
        connect(service, project)
        creating.create(service, project, creating.SetOptions(size=1, episode_field="camera"))
        assert hold_out(service, project).removed == 1
    prune(still, "--project", project)
    assert len(tasks_of(real, project)) == 1


def test_a_project_without_an_image_is_refused(still, prune, real):
    project, _ = real.create_project(CONFIG.replace("Image", "Text"))
    with pytest.raises(InputError, match="must label one image"):
        prune(still, "--project", project)


def test_every_uploaded_frame_shows_in_label_studio(prune, real, page, tmp_path):
    shown = unshown_frames(tmp_path / "f")
    project, _ = real.create_project(CONFIG)
    prune(tmp_path / "f", "--project", project)
    with logged_in(real.url) as web:
        page.context.add_cookies(
            [{"name": n, "value": v, "url": real.url} for n, v in web.cookies.items()]
        )
    page.goto(f"{real.url}/version")
    means = [page.evaluate(MEAN_RED, task["data"]["photo"]) for task in tasks_of(real, project)]
    assert means == pytest.approx([pixels.mean() for pixels in shown], abs=1)
