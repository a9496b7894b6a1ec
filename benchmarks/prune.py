"""Measures `headstart prune` on generated belt footage. Exits with 1 if a target is missed.

python -m benchmarks.prune --cleanvision-python PYTHON --large 100000
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path

from tests.support.footage import Look, Truth, generate

SMALL = Look(width=640, height=360)
OTHER_LOOKS = {
    "1920 × 1080": Look(width=1920, height=1080),
    "noise 12": replace(SMALL, noise=12),
    "flicker 10%": replace(SMALL, flicker=0.1),
    "JPEG quality 30": replace(SMALL, quality=30),
    "PNG": replace(SMALL, suffix=".png"),
    "defects of contrast 15": replace(SMALL, defect_contrast=15),
    "defects of 6 px": replace(SMALL, defect_size=6),
}
# A child's peak memory starts at its parent's, so a small process starts the measured one.
LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print("", resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)
"""
CLEANVISION = """
import sys
from cleanvision import Imagelab
checks = ["exact_duplicates", "near_duplicates", "blurry", "dark", "light"]
lab = Imagelab(data_path=sys.argv[1])
lab.find_issues({check: {} for check in checks}, verbose=False)
sets = lab.info["near_duplicates"]["sets"] + lab.info["exact_duplicates"]["sets"]
print("", *(path for paths in sets for path in sorted(paths)[1:]), sep="\\n")
"""


@dataclass(frozen=True)
class Run:
    output: str
    seconds: float
    megabytes: float


def run(command: list[str], data: Path) -> Run:
    """The whole process, start-up included."""
    environment = os.environ | {"HEADSTART_DATA_DIR": str(data)}
    start = time.perf_counter()
    launcher = [sys.executable, "-c", LAUNCHER]
    done = subprocess.run(launcher + command, capture_output=True, text=True, env=environment)
    seconds = time.perf_counter() - start
    if done.returncode:
        sys.exit(done.stderr)
    unit = 1 if sys.platform == "darwin" else 1024
    return Run(done.stdout, seconds, int(done.stderr.split()[-1]) * unit / 1e6)


def prune(source: Path, data: Path) -> Run:
    return run([sys.executable, "-m", "headstart", "prune", str(source), "--json"], data)


def check(name: str, measured: str, met: bool) -> bool:
    print(f"{'ok    ' if met else 'MISSED'} {name}: {measured}", flush=True)
    return met


def check_selection(name: str, truth: list[Truth], result: Run) -> bool:
    kept = {frame["path"] for frame in json.loads(result.output)["frames"] if frame["keep"]}
    defects = [frame.path in kept for frame in truth if frame.kind == "defect"]
    situations = {frame.situation for frame in truth}
    shown = {frame.situation for frame in truth if frame.path in kept}
    dropped = statistics.mean(frame.path not in kept for frame in truth if frame.repeat)
    return check(
        name,
        f"kept {len(kept):,} of {len(truth):,} frames, {sum(defects)} of {len(defects)} defects, "
        f"{len(shown):,} of {len(situations):,} situations; dropped {dropped:.1%} of the unchanged",
        all(defects) and shown == situations and dropped >= 0.9,
    )


def check_speed(source: Path, truth: list[Truth], python: str, scratch: Path) -> bool:
    seconds = statistics.median(prune(source, scratch / f"cold-{n}").seconds for n in range(3))
    theirs = run([python, "-c", CLEANVISION, str(source)], scratch)
    dropped = set(theirs.output.splitlines())
    defects = [str(source / t.path) not in dropped for t in truth if t.kind == "defect"]
    return check(
        "5 times as fast as cleanvision",
        f"{seconds:.1f} s against {theirs.seconds:.1f} s, {theirs.seconds / seconds:.1f} times; "
        f"one frame of each of its duplicate sets keeps {sum(defects)} of {len(defects)} defects",
        theirs.seconds >= 5 * seconds,
    )


def check_memory(frames: int, source: Path, truth: list[Truth], scratch: Path) -> bool:
    """One camera's frames, linked again and again into one folder, which is the worst case."""
    large = scratch / "large"
    large.mkdir()
    paths = [source / frame.path for frame in truth if frame.path.startswith("line/cam1")]
    for frame in range(frames):
        (large / f"frame_{frame}.jpg").hardlink_to(paths[frame % len(paths)])
    first, second = (prune(large, scratch / "large-data") for _ in range(2))
    on_disk = sum(path.stat().st_size for path in (scratch / "large-data").rglob("*")) / 1e6
    return check(
        f"{frames:,} frames in 500 MB",
        f"{first.megabytes:.0f} MB and {first.seconds:.0f} s; again, {second.megabytes:.0f} MB and "
        f"{second.seconds:.1f} s; {on_disk:.0f} MB of measurements on disk",
        max(first.megabytes, second.megabytes) <= 500,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=1380)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cleanvision-python", help="an interpreter that has cleanvision")
    parser.add_argument("--large", type=int, help="also measure memory on this many frames")
    options = parser.parse_args()
    print(f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder).resolve()
        source = scratch / "belt"
        truth = generate(source, options.frames, 40, Look(), options.seed)
        first, second = (prune(source, scratch / "data") for _ in range(2))
        met = [check_selection("1280 × 720", truth, first)]
        print(f"       {first.seconds:.1f} s; again, {second.seconds:.1f} s")
        for number, (name, look) in enumerate(OTHER_LOOKS.items(), 1):
            other = scratch / f"look-{number}"
            told = generate(other, 400, 40, look, options.seed + 10 * number)
            met.append(check_selection(name, told, prune(other, scratch / "data")))
        if options.cleanvision_python:
            met.append(check_speed(source, truth, options.cleanvision_python, scratch))
        if options.large:
            met.append(check_memory(options.large, source, truth, scratch))
    print(f"load average {os.getloadavg()[0]:.1f}")
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
