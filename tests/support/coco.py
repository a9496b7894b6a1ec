"""Generates COCO files."""

from collections import defaultdict
from functools import cache

import numpy as np
from PIL import Image

from tests.support.pictures import saved


def coco_files(images, classes, strays, seed=0):
    """A data set with crowds, and results with ties, misses and `strays` false boxes an image."""
    rng = np.random.default_rng(seed)

    def boxes(count):
        return np.c_[rng.uniform(0, 480, (count, 2)), rng.uniform(8, 160, (count, 2))].round(2)

    def rows(image, label, box, **columns):
        columns = {"image_id": image, "category_id": label, "bbox": box, **columns}
        values = zip(*(column.tolist() for column in columns.values()), strict=True)
        return [dict(zip(columns, row, strict=True)) for row in values]

    image = np.repeat(np.arange(images), rng.poisson(7, images))
    count, extra = len(image), images * strays
    label, box = rng.integers(1, classes + 1, count), boxes(count)
    crowd, area = (rng.random(count) < 0.02).astype(int), box[:, 2] * box[:, 3]
    truth = {
        "info": {},
        "images": [
            {"id": n, "file_name": f"{n}.jpg", "width": 640, "height": 640} for n in range(images)
        ],
        "categories": [{"id": n, "name": f"class {n}"} for n in range(1, classes + 1)],
        "annotations": rows(image, label, box, id=np.arange(count) + 1, area=area, iscrowd=crowd),
    }
    seen = rng.random(count) < 0.85
    near = np.abs(box + rng.normal(0, 0.07, box.shape) * np.tile(box[:, 2:], 2)).round(2)
    results = rows(image[seen], label[seen], near[seen], score=rng.beta(5, 2, seen.sum()).round(2))
    results += rows(
        rng.integers(images, size=extra),
        rng.integers(1, classes + 1, extra),
        boxes(extra),
        score=rng.beta(2, 5, extra).round(2),
    )
    return truth, results


def write_images(folder, truth):
    folder.mkdir(parents=True)
    blank = cache(lambda *size: saved(Image.new("RGB", size)))
    for image in truth["images"]:
        (folder / image["file_name"]).write_bytes(blank(image["width"], image["height"]))


def write_yolo(folder, truth, results, split=""):
    """Writes COCO files as a YOLO data set and its predictions, and returns the two folders."""
    dataset, predictions = folder / "dataset", folder / "predictions"
    write_images(dataset / "images" / split, truth)
    numbers = {category["id"]: n for n, category in enumerate(truth["categories"])}
    names = "".join(f"  {n}: {c['name']}\n" for n, c in enumerate(truth["categories"]))
    (dataset / "data.yaml").write_text(f"names:\n{names}")
    images = {image["id"]: image for image in truth["images"]}
    for target, regions in (
        (dataset / "labels" / split, truth["annotations"]),
        (predictions, results),
    ):
        target.mkdir(parents=True, exist_ok=True)
        lines = defaultdict(str, dict.fromkeys(images if regions is results else (), ""))
        for region in regions:
            image, (x, y, width, height) = images[region["image_id"]], region["bbox"]
            (points,) = region.get("segmentation") or [
                [x + width / 2, y + height / 2, width, height]
            ]
            shares = np.reshape(points, (-1, 2)) / (image["width"], image["height"])
            words = [numbers[region["category_id"]], *shares.ravel(), region.get("score", "")]
            lines[image["id"]] += " ".join(map(str, words)).strip() + "\n"
        for id_, text in lines.items():
            (target / images[id_]["file_name"]).with_suffix(".txt").write_text(text)
    return dataset, predictions


def write_voc(folder, truth, regions):
    folder.mkdir(parents=True)
    names = {category["id"]: category["name"] for category in truth["categories"]}
    for image in truth["images"]:
        objects = ""
        for region in (region for region in regions if region["image_id"] == image["id"]):
            x, y, width, height = region["bbox"]
            objects += (
                f"<object><name>{names[region['category_id']]}</name>"
                f"<difficult>{region.get('iscrowd', 0)}</difficult>"
                f"<confidence>{region.get('score', '')}</confidence>\n<bndbox><xmin>{x}</xmin>"
                f"<ymin>{y}</ymin><xmax>{x + width}</xmax><ymax>{y + height}</ymax></bndbox>"
                "</object>\n"
            )
        size = f"<size><width>{image['width']}</width><height>{image['height']}</height></size>"
        text = f"<annotation>{size}\n{objects}</annotation>"
        (folder / image["file_name"]).with_suffix(".xml").write_text(text)
    return folder
