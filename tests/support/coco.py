"""Generates COCO files."""

import numpy as np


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
