import io
import socket

import numpy as np
from PIL import Image

from headstart.demo.pictures import picture
from headstart.demo.simulation import HEIGHT, WIDTH, simulate


def test_a_picture_has_its_packages_where_their_boxes_are():
    task = next(simulate())
    final = task["annotations"][0]["result"]
    full, empty = (np.asarray(Image.open(io.BytesIO(picture(task, f))), int) for f in (final, []))
    changed = np.abs(full - empty).max(axis=2) > 40
    for box in (region["value"] for region in final):
        rows = slice(*(round(y * HEIGHT / 100) for y in (box["y"], box["y"] + box["height"])))
        columns = slice(*(round(x * WIDTH / 100) for x in (box["x"], box["x"] + box["width"])))
        assert changed[rows, columns].mean() > 0.5
        changed[rows, columns] = False
    assert changed.mean() < 0.005


def test_a_port_that_is_taken_is_named(deployment):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        refused = deployment.run("demo", "--port", port, status=2)
    assert f"Port {port} cannot be used" in refused.stderr
