import json
import shutil

import pytest

from headstart.errors import InputError
from tests.support.footage import Belt, Look, generate

ODD_NAME = "<img src=x onerror=alert(1)>'\"&"


def save(page, path):
    with page.expect_download() as download:
        page.get_by_role("button", name="Save decisions").click()
    download.value.save_as(path)
    return json.loads(path.read_text())


def test_decisions_made_on_the_page_are_honoured_and_carry_over(belt, prune, page, tmp_path):
    source, review, decisions = tmp_path / "f", tmp_path / "review.html", tmp_path / "d.json"
    shutil.copytree(belt[0], source)
    (source / "line").rename(source / ODD_NAME)
    before = prune(source, "--review", review)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(review.as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [review.as_uri()]
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.locator(".group").count() == 4

    restored = page.locator(".pair img").first.get_attribute("alt")
    page.get_by_label("Restore").first.check()
    smeared = page.locator(".group", has_text=f"than usual: 6 frames of {ODD_NAME}/cam1")
    smeared.get_by_label("Drop, keeping 3 examples").check()
    save(page, decisions)
    after = prune(source, "--decisions", decisions, "--review", review)
    assert set(after["kept"]) - set(before["kept"]) == {restored}
    assert after["summary"]["dropped_in_review"] == 3

    page.goto(review.as_uri())
    assert smeared.get_by_label("Drop, keeping").is_checked()
    page.locator(".group", has_text="Dark").get_by_label("Keep", exact=True).check()
    second = save(page, decisions)
    assert second["restore"] == [restored]
    assert [(g["kind"], g["action"]) for g in second["groups"]] == [
        ("smeared", "drop"),
        ("dark", "keep"),
    ]
    smeared.get_by_label("Decide later").check()
    page.get_by_label("Restore").first.uncheck()
    assert save(page, decisions) == {"restore": [], "groups": second["groups"][1:]}

    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_closest_call_comes_first_with_its_difference_marked(still, prune, page, tmp_path):
    camera = Belt(Look(width=160, height=120), seed=1)
    scene = camera.scene()
    scene[7:17, 115:125] += 12
    camera.save(scene, still / "cam2/frame_6.jpg")
    prune(still, "--threshold", 8, "--review", tmp_path / "review.html")
    page.goto((tmp_path / "review.html").as_uri())
    first = page.locator(".pair").first
    shown = [image.get_attribute("alt") for image in first.locator(".shot img").all()]
    assert shown == ["cam2/frame_6.jpg", "cam2/frame_0.jpg"]
    picture, ring = (first.locator(part).first.bounding_box() for part in (".shot img", ".spot"))
    scale = 160 / picture["width"]
    assert (ring["x"] + ring["width"] / 2 - picture["x"]) * scale == pytest.approx(120, abs=4.5)
    assert (ring["y"] + ring["height"] / 2 - picture["y"]) * scale == pytest.approx(12, abs=4.5)


def test_every_frame_of_a_group_can_be_seen_and_dropped(belt, prune, page, tmp_path):
    folder, truth = belt
    smeared = [frame.path for frame in truth if frame.kind == "smeared"]
    prune(folder, "--review", tmp_path / "review.html")
    page.goto((tmp_path / "review.html").as_uri())
    group = page.locator(".group", has_text="Smeared")
    group.get_by_text("Show all 6 frames").click()
    assert [image.get_attribute("alt") for image in group.locator(".strip img").all()] == smeared
    assert group.locator(".strip img").last.is_visible()
    group.get_by_label("Drop all").check()
    save(page, tmp_path / "d.json")
    assert set(prune(folder, "--decisions", tmp_path / "d.json")["kept"]).isdisjoint(smeared)


def test_decisions_on_other_footage_with_the_same_names_are_refused(belt, prune, page, tmp_path):
    decisions, other = tmp_path / "d.json", tmp_path / "next day"
    prune(belt[0], "--review", tmp_path / "review.html")
    page.goto((tmp_path / "review.html").as_uri())
    for kind in ("Smeared", "Dark"):
        page.locator(".group", has_text=kind).get_by_label("Drop all").check()
    save(page, decisions)
    generate(other, 240, 10, Look(width=320, height=180), seed=4)
    with pytest.raises(InputError, match="saved for other footage: line/cam1/"):
        prune(other, "--decisions", decisions)

    shutil.copytree(belt[0] / "line/cam2", other / "line/cam2", dirs_exist_ok=True)
    manifest = prune(other, "--decisions", decisions)
    assert "is not the picture that was reviewed" in manifest["warnings"][0]
    assert [g["kind"] for g in manifest["groups"] if g["decision"]] == ["dark"]
