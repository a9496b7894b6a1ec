"""Scores an export from `benchmarks.exports` with a peer library.

Every peer does the same job: match each task's prediction to its annotation one to one, across
classes, at IoU 0.5 and 0.9, with one area range and no cap on detections. Each is given its
fastest documented route, and is imported only when chosen. The COCO peers match in order of
confidence and supervision in order of IoU, so their counts differ slightly where boxes overlap.
"""

import argparse
import contextlib
import gc
import io
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

Json = dict[str, Any]
Table = npt.NDArray[np.float64]

THRESHOLDS = (0.5, 0.9)
WIDTH, HEIGHT = 1920, 1080


@dataclass(frozen=True)
class Workload:
    """Rows are (image, x, y, width, height, score, class) in pixels, ordered by image."""

    images: int
    classes: int
    predicted: Table
    final: Table


def convert(tasks: list[Json]) -> Workload:
    """The glue that a user of any peer has to write."""
    labels: dict[str, int] = {}
    predicted: list[tuple[float, ...]] = []
    final: list[tuple[float, ...]] = []
    for image, task in enumerate(tasks, start=1):
        annotation = task["annotations"][0]
        parent = next(p for p in task["predictions"] if p["id"] == annotation["parent_prediction"])
        for rows, source in ((predicted, parent), (final, annotation)):
            for region in source["result"]:
                if region["type"] != "rectanglelabels":
                    continue
                v = region["value"]
                sx, sy = region["original_width"] / 100, region["original_height"] / 100
                label = labels.setdefault(v["rectanglelabels"][0], len(labels))
                x, y, w, h = v["x"] * sx, v["y"] * sy, v["width"] * sx, v["height"] * sy
                rows.append((image, x, y, w, h, region.get("score", 1.0), label))
    tables = (np.array(rows, dtype=np.float64).reshape(-1, 7) for rows in (predicted, final))
    return Workload(len(tasks), len(labels), *tables)


def _coco_header(work: Workload) -> Json:
    return {
        "images": [{"id": i + 1, "width": WIDTH, "height": HEIGHT} for i in range(work.images)],
        "categories": [{"id": c, "name": str(c)} for c in range(work.classes)],
    }


def _coco_dataset(work: Workload, table: Table) -> Json:
    """Put every box in one category: class-agnostic, and faster than ``useCats = 0``."""
    annotations = [
        {
            "id": number,
            "image_id": int(image),
            "category_id": 1,
            "bbox": [x, y, w, h],
            "area": w * h,
            "score": score,
            "iscrowd": 0,
        }
        for number, (image, x, y, w, h, score, _) in enumerate(table.tolist(), start=1)
    ]
    categories = [{"id": 1, "name": "object"}]
    return _coco_header(work) | {"categories": categories, "annotations": annotations}


def _most_per_image(work: Workload) -> int:
    return int(np.bincount(work.predicted[:, 0].astype(int), minlength=1).max())


def _configure(params: Any, work: Workload) -> None:
    params.iouThrs = np.array(THRESHOLDS)
    params.areaRng, params.areaRngLbl = [[0.0, 1e10]], ["all"]
    params.maxDets = [_most_per_image(work)]


def run_hotcoco(work: Workload) -> list[int]:
    import hotcoco

    header, final = _coco_header(work), work.final
    truth = hotcoco.COCO.from_arrays(
        header["images"],
        header["categories"],
        final[:, 0].astype(np.int64),
        final[:, 6].astype(np.int64),
        final[:, 1:5],
    )
    job = hotcoco.COCOeval(truth, truth.load_res(work.predicted), "bbox")
    most = _most_per_image(work)
    return [int(job.confusion_matrix(t, most)["matrix"][:-1, :-1].sum()) for t in THRESHOLDS]


def run_faster_coco_eval(work: Workload) -> list[int]:
    from faster_coco_eval import COCO, COCOeval_faster

    truth, found = (COCO(_coco_dataset(work, t)) for t in (work.final, work.predicted))
    job = COCOeval_faster(truth, found, "bbox")
    _configure(job.params, work)
    job.evaluate()
    job.accumulate()
    return [round(recall * len(work.final)) for recall in job.eval["recall"].ravel()]


def run_pycocotools(work: Workload) -> list[int]:
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    truth, found = COCO(), COCO()
    for coco, table in ((truth, work.final), (found, work.predicted)):
        coco.dataset = _coco_dataset(work, table)
        coco.createIndex()
    job = COCOeval(truth, found, "bbox")
    _configure(job.params, work)
    job.evaluate()
    matches = np.hstack([image["dtMatches"] for image in job.evalImgs if image])
    return [int(count) for count in (matches > 0).sum(axis=1)]


def run_supervision(work: Workload) -> list[int]:
    from supervision import ConfusionMatrix

    def per_image(table: Table, extra: list[int]) -> list[Table]:
        rows = np.column_stack([table[:, 1:3], table[:, 1:3] + table[:, 3:5], table[:, extra]])
        return np.split(rows, np.searchsorted(table[:, 0], np.arange(2, work.images + 1)))

    found, truth = per_image(work.predicted, [6, 5]), per_image(work.final, [6])
    names = [str(c) for c in range(work.classes)]
    results = (ConfusionMatrix.from_tensors(found, truth, names, 0.0, t) for t in THRESHOLDS)
    return [int(result.matrix[:-1, :-1].sum()) for result in results]


PEERS: dict[str, Callable[[Workload], list[int]]] = {
    "hotcoco": run_hotcoco,
    "faster-coco-eval": run_faster_coco_eval,
    "pycocotools": run_pycocotools,
    "supervision": run_supervision,
}


def run(peer: str, path: Path, *, tuned: bool) -> dict[str, int]:
    """Do the whole job, from file to counts."""
    if tuned:
        import orjson

        gc.disable()
        work = convert(orjson.loads(path.read_bytes()))
    else:
        work = convert(json.loads(path.read_text(encoding="utf-8")))
    with contextlib.redirect_stdout(io.StringIO()):  # pycocotools prints its progress
        loose, tight = PEERS[peer](work)
    return {
        "images": work.images,
        "matched_at_50": loose,
        "matched_at_90": tight,
        "deleted": len(work.predicted) - loose,
        "missed": len(work.final) - loose,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("export", type=Path)
    parser.add_argument("--tuned", action="store_true", help="use orjson and switch the GC off")
    args = parser.parse_args()
    print(json.dumps(run(args.peer, args.export, tuned=args.tuned)))


if __name__ == "__main__":
    main()
