"""Eval scoring against pycocotools, the coverage of its intervals, and the leakage check.

All data is generated. Run `python -m benchmarks.eval [speed|intervals|leakage]`.
"""

import io
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.timing import HEADSTART, show
from headstart.evalset.lookalikes import Lookalikes, pictures_in, shown_thumbnail
from headstart.metrics.coco_scoring import score_detections
from headstart.metrics.detections import Detections, Scene
from headstart.metrics.evaluation import differences
from headstart.metrics.measures import Options
from tests.support.footage import Belt, Look

PYCOCOTOOLS = """
import sys
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
truth = COCO(sys.argv[1])
run = COCOeval(truth, truth.loadRes(sys.argv[2]), "bbox")
run.evaluate(); run.accumulate(); run.summarize()
print(run.stats[0], run.stats[1])
"""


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


def speed():
    def timed(*command):
        began = time.perf_counter()
        done = subprocess.run(command, capture_output=True, check=True, text=True)
        return time.perf_counter() - began, done.stdout

    for classes, strays in ((3, 1), (80, 2), (80, 30)):
        with tempfile.TemporaryDirectory() as folder:
            truth, results = Path(folder, "truth.json"), Path(folder, "results.json")
            for path, content in zip(
                (truth, results), coco_files(5000, classes, strays), strict=True
            ):
                path.write_text(json.dumps(content))
            files = "--truth", truth, "--predictions", results
            ours, printed = timed(*HEADSTART, "eval", "score", *files, "--json")
            theirs, summary = timed(sys.executable, "-c", PYCOCOTOOLS, truth, results)
        found, (map_, map50) = json.loads(printed), map(float, summary.split()[-2:])
        apart = max(abs(found["map"] - map_), abs(found["map50"] - map50))
        show(f"5,000 images, {classes} classes, {len(content):,} detections", ours, "s")
        show("  as fast as pycocotools", theirs / ours, "x", least=2)
        show("  apart from its mAP, in millionths", apart * 1e6, "", most=1)


def intervals(trials=2000):
    """Sets of 100 frames in 20 episodes of unequal difficulty, and two equally good models."""

    def scored(rng, episodes):
        image = np.repeat(np.arange(episodes * 5), 4)
        count = len(image)
        box = np.c_[
            np.tile(np.arange(4) * 150, episodes * 5), np.zeros(count), np.full((count, 2), 100)
        ]
        truth = Detections(image, rng.integers(3, size=count), box, np.ones(count), image < 0)
        scene = Scene(np.zeros((episodes * 5, 2)), np.repeat(np.arange(episodes), 5), list("abc"))
        blur = rng.uniform(3, 16, episodes).repeat(20)[:, None]
        models = (
            truth._replace(box=box + rng.normal(0, 1, box.shape) * blur, score=rng.random(count))
            for _ in range(2)
        )
        return [score_detections(truth, model, scene, Options()) for model in models]

    rng, tally = np.random.default_rng(0), Counter()
    true = scored(rng, 5000)[0].evaluation
    for _ in range(trials):
        old, new = scored(rng, 20)
        for name in ("map", "map50", "f1"):
            around, change = new.evaluation.intervals[name], differences(old, new)[name]
            tally[f"{name}: interval covers the truth"] += (
                around.low <= getattr(true, name) <= around.high
            )
            tally[f"{name}: equal models called different"] += change.rose or change.fell
    for name, count in tally.items():
        show(name, 100 * count / trials, "%")


def saved(image, format_="JPEG", **options):
    content = io.BytesIO()
    image.save(content, format_, **options)
    return content.getvalue()


def copies(content):
    """The ways in which a frame is saved again, by name."""
    image = Image.open(io.BytesIO(content)).convert("RGB")
    width, height = image.size
    exif = Image.Exif()
    exif[0x0112] = 6
    on_its_side = image.transpose(Image.Transpose.ROTATE_90)
    nearest, lanczos = Image.Resampling.NEAREST, Image.Resampling.LANCZOS
    return {
        "PNG": saved(image, "PNG", compress_level=1),
        "JPEG 75": saved(image, quality=75),
        "JPEG 30": saved(image, quality=30),
        "JPEG 10": saved(image, quality=10),
        "WebP 60": saved(image, "WEBP", quality=60, method=0),
        "half": saved(image.resize((width // 2, height // 2), lanczos), quality=60),
        "half, nearest": saved(image.resize((width // 2, height // 2), nearest)),
        "quarter": saved(image.resize((width // 4, height // 4)), quality=50),
        "224 square": saved(image.resize((224, 224))),
        "224 square, nearest": saved(image.resize((224, 224), nearest)),
        "96 wide": saved(image.resize((96, round(96 * height / width)))),
        "halved and enlarged": saved(image.reduce(2).resize(image.size)),
        "enlarged": saved(image.resize((width * 3 // 2, height * 3 // 2))),
        "EXIF tag only": saved(image, exif=exif),
        "turned, with EXIF": saved(on_its_side, exif=exif),
        "turned and halved": saved(on_its_side.resize((height // 2, width // 2))),
        "mirrored": saved(image.transpose(Image.Transpose.FLIP_LEFT_RIGHT)),
        "grey": saved(image.convert("L")),
    }


def shot(belt, scene):
    return saved(Image.fromarray(belt.shoot(scene)), quality=belt.look.quality)


def leakage(frames=20):
    belt, tally, tried = Belt(Look(), seed=0), Counter(), Counter()
    positions = [n * 233 for n in range(frames)]
    held_out = [shot(belt, belt.scene(position)) for position in positions]
    known = Lookalikes([shown_thumbnail(content) for content in held_out])
    seconds = 0.0
    for position, content in zip(positions, held_out, strict=True):
        scene = belt.scene(position)
        files = {f"copy: {name}": copy for name, copy in copies(content).items()}
        files |= {
            f"other: belt moved {by} px": shot(belt, belt.scene(position + by)) for by in (4, 8, 32)
        }
        files["other: a 10 px defect"] = shot(belt, belt.with_defect(scene))
        files["other: nothing changed"] = shot(belt, scene)
        for name, file in files.items():
            began = time.process_time()
            tally[name] += known.find(next(pictures_in(file))) is not None
            tried[name] += 1
            seconds += time.process_time() - began
    for name in tried:
        show(f"{name}: flagged, of {tried[name]}", tally[name], "")
    show("files a second on one core", tried.total() / seconds, "")


def main():
    print(f"Load: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
    for part in (speed, intervals, leakage):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()


if __name__ == "__main__":
    main()
