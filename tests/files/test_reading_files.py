import numpy as np
import pytest
from PIL import Image, ImageOps

from headstart.files.finding import FileFinder
from headstart.files.images import read_image
from headstart.files.lists import read_list

PATHS = ["cam1/f.jpg", "cam2/f.jpg", "cam2/F.jpg", "cam2/é.png", "/data/upload/1/0a1b2c3d-up.jpg"]


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("cam2/F.jpg", [2]),
        ("D:\\site\\CAM1\\f.JPG", [0]),
        ("https://example.com/b/cam1/f.jpg?signature=1", [0]),
        ("cam1/f.png", [0]),
        ("f", [0, 1, 2]),
        ("e\u0301.png", [3]),
        ("/data/upload/2/99aabbcc-up.jpg", [4]),
        ("cam1/g.jpg", []),
        ("", []),
    ],
)
def test_a_file_is_found_however_its_path_is_spelled(address, expected):
    assert FileFinder(enumerate(PATHS)).closest(address).files == expected


@pytest.mark.parametrize(
    "text",
    [
        "a.jpg\nb.jpg, a crack\n",
        "camera;file\ncam1;a.jpg\ncam1;b.jpg",
        "a.jpg 3\nb.jpg 17",
        '["a.jpg", "b.jpg"]',
        '{"data": {"photo": "a.jpg"}}\n{"image": "b.jpg"}',
    ],
)
def test_every_form_of_list_gives_the_same_paths(tmp_path, text):
    (tmp_path / "list").write_text(text)
    assert [entry.paths for entry in read_list(tmp_path / "list").entries] == [["a.jpg"], ["b.jpg"]]


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_an_image_is_turned_as_its_exif_says(tmp_path, orientation, suffix):
    path, exif = tmp_path / f"a{suffix}", Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (8, 16, 3), np.uint8)).save(
        path, exif=exif
    )
    with Image.open(path) as image:
        assert np.array_equal(read_image(path, 1)[..., ::-1], ImageOps.exif_transpose(image))
