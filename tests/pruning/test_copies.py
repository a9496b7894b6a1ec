import io

import pytest
from PIL import Image, ImageDraw
from sklearn.datasets import load_sample_images

from tests.support.pictures import saved


@pytest.fixture
def photos(tmp_path):
    """Twelve crops of the two photos that come with scikit-learn."""
    folder = tmp_path / "photos"
    (folder / "more").mkdir(parents=True)
    for number in range(12):
        left, top = 150 * (number // 2 % 3), 180 * (number // 6)
        photo = Image.fromarray(load_sample_images().images[number % 2])
        crop = photo.crop((left, top, left + 320, top + 240))
        (folder / f"photo_{number}.jpg").write_bytes(saved(crop, quality=92))
    return folder


def opened(path):
    return Image.open(io.BytesIO(path.read_bytes()))


COPIES = {
    "photo_50.jpg": lambda path: path.read_bytes(),
    "more/x.jpg": lambda path: saved(opened(path), quality=60),
    "photo_50.png": lambda path: saved(opened(path), "PNG"),
    "photo_50.webp": lambda path: saved(opened(path), "WEBP", quality=80),
    "a smaller one.jpg": lambda path: saved(opened(path).resize((200, 150)), quality=85),
}


@pytest.mark.parametrize("name", COPIES)
@pytest.mark.parametrize("original", ["photo_2.jpg", "photo_5.jpg"])
def test_a_copy_is_found_wherever_it_lies(photos, prune, name, original, tmp_path):
    before = prune(photos)["kept"]
    (photos / name).write_bytes(COPIES[name](photos / original))
    manifest = prune(photos, "--review", tmp_path / "review.html")
    assert manifest["kept"] == before
    assert manifest["frames"][name]["stand_in"] == original
    assert {"copy", "near_duplicate"} <= set(manifest["frames"][name]["reasons"])
    assert "Stands for it" in (tmp_path / "review.html").read_text()


def test_a_photo_that_differs_by_a_spot_is_no_copy_and_hides_none(photos, prune):
    marked = opened(photos / "photo_2.jpg")
    ImageDraw.Draw(marked).ellipse((200, 20, 209, 29), fill=(90, 60, 60))
    marked.save(photos / "photo_20.jpg", quality=92)
    marked.save(photos / "more/again.jpg", quality=70)
    manifest = prune(photos)
    assert len(manifest["kept"]) == 13
    assert manifest["frames"]["more/again.jpg"]["stand_in"] == "photo_20.jpg"


def test_a_copy_of_a_held_out_or_listed_frame_stays(photos, prune):
    (photos / "more/x.jpg").write_bytes((photos / "photo_2.jpg").read_bytes())
    assert prune(photos, "--held-out", "photo_2.jpg")["frames"]["more/x.jpg"]["keep"]
    assert prune(photos, "--keep", "more")["summary"]["kept"] == 13


def test_at_threshold_0_only_the_same_pixels_are_a_copy(photos, prune):
    for name in ("photo_50.jpg", "more/x.jpg"):
        (photos / name).write_bytes(COPIES[name](photos / "photo_2.jpg"))
    assert prune(photos, "--threshold", 0)["summary"]["copies"] == 1
