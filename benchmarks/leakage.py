"""The leakage check on generated frames of one fixed camera, which all look alike from afar."""

import argparse
import io
import json
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

from PIL import Image

from benchmarks.timing import HEADSTART, show
from headstart.evalset.lookalikes import Lookalikes, pictures_in
from tests.support.footage import Belt, Look
from tests.support.pictures import copies, saved, shot

DISTINCT = 1000  # training frames; the rest link to these, and are read and checked all the same


def write(folder, held_out):
    """Writes the test frames, and ten times as many training frames. Returns the copies' names."""
    belt = Belt(Look(defect_contrast=90, defect_size=16), seed=0)
    scene, planted = belt.scene(), set()
    for name in ("test", "train"):
        (folder / name).mkdir(parents=True)
    for number in range(held_out):
        content = shot(belt, belt.with_defect(scene))
        (folder / f"test/{number}.jpg").write_bytes(content)
        if number % 200 == 100:
            for how, copy in copies(content).items():
                (path := folder / f"train/{number} {how}.jpg").write_bytes(copy)
                planted.add(str(path))
    for number in range(10 * held_out - len(planted)):
        path = folder / f"train/own {number}.jpg"
        if number < DISTINCT:
            path.write_bytes(shot(belt, belt.with_defect(scene)))
        else:
            path.hardlink_to(folder / f"train/own {number % DISTINCT}.jpg")
    return planted


def measure(held_out, **target):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        planted = write(folder, held_out)
        command = [*HEADSTART, "eval", "check-leakage", folder / "test", folder / "train", "--json"]
        began = time.perf_counter()
        done = subprocess.run(command, capture_output=True, check=False)
        seconds = time.perf_counter() - began
    found = {leak["file"] for leak in json.loads(done.stdout)["leaks"]}
    show(f"{held_out:,} frames of 1280 × 720 against {10 * held_out:,}", seconds, "s", **target)
    show(f"  copies missed, of {len(planted)}", len(planted - found), "", most=0)
    show("  other frames taken for copies", len(found - planted), "")
    return seconds


def alterations(frames=20):
    belt, tally, tried = Belt(Look(), seed=0), Counter(), Counter()
    positions = [n * 233 for n in range(frames)]
    held_out = [shot(belt, belt.scene(position)) for position in positions]
    known = Lookalikes([next(pictures_in(content)) for content in held_out])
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


def degraded(frames=400, others=40):
    """Heavy compression makes many test frames equally near, and each of those is compared."""
    belt = Belt(Look(defect_contrast=90, defect_size=16), seed=0)
    scene = belt.scene()
    shots = [shot(belt, belt.with_defect(scene)) for _ in range(frames + others)]
    known = Lookalikes([next(pictures_in(content)) for content in shots[:frames]])
    for quality in (90, 10):
        files = [saved(Image.open(io.BytesIO(one)), quality=quality) for one in shots[frames:]]
        began = time.process_time()
        flagged = sum(known.find(next(pictures_in(file))) is not None for file in files)
        each = (time.process_time() - began) / others * 1000
        show(f"another frame at JPEG quality {quality}, against {frames}", each, "ms")
        show(f"  taken for copies, of {others}", flagged, "")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("frames", nargs="?", type=int, default=2000, help="in the eval set")
    held_out = parser.parse_args().frames
    alterations()
    degraded()
    small, large = measure(held_out // 10), measure(held_out, most=120)
    show("ten times the files take", large / small, "x", most=11)


if __name__ == "__main__":
    main()
