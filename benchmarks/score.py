"""`headstart score --json` beside the peers, whole process, on generated exports."""

import argparse
import json
import statistics
import sys
import tempfile
from pathlib import Path

import headstart
from benchmarks.exports import make
from benchmarks.timing import HEADSTART, seconds, show, side_by_side

PEER = [sys.executable, Path(__file__).with_name("peers.py")]
SLOW_PEERS = ("pycocotools", "faster-coco-eval", "supervision")


def beside_peers(path: Path, title: str, runs: int, slow_peers: tuple[str, ...]) -> float:
    ours = {"headstart": [*HEADSTART, "score", path, "--json"]}
    quick = {
        "hotcoco with orjson": [*PEER, "hotcoco", path, "--tuned"],
        "hotcoco": [*PEER, "hotcoco", path],
    }
    times = side_by_side(ours | quick, runs)
    times |= side_by_side({peer: [*PEER, peer, path] for peer in slow_peers}, 3)
    own = times.pop("headstart")
    show(f"{title}: time", own.seconds, "s")
    show(f"{title}: memory", own.megabytes, "MB", most=250)
    for peer, timed in times.items():
        what = f"{title}: beside {peer} ({timed.seconds:.2f} s)"
        show(what, timed.seconds / own.seconds, "x", least=7 if peer in SLOW_PEERS else 2.5)
    if sys.platform == "linux":
        both = ours | {"hotcoco": quick["hotcoco with orjson"]}
        pinned = {name: ["taskset", "-c", "0", *command] for name, command in both.items()}
        alone, peer = (timed.seconds for timed in side_by_side(pinned, runs).values())
        show(f"{title}: on one core ({alone:.2f} s)", peer / alone, "x", least=2)
    return own.seconds


def other_ways(path: Path, runs: int) -> None:
    """The same tasks in other forms, with another option, and from Python."""
    tasks = json.loads(path.read_bytes())
    lines, folder = path.with_suffix(".jsonl"), path.parent / "tasks"
    texts = [json.dumps(task, separators=(",", ":")) for task in tasks]
    lines.write_text("\n".join(texts))
    folder.mkdir()
    for number, text in enumerate(texts):
        (folder / f"{number}.json").write_text(text)
    ways = {"with --t1": [path, "--t1", 0.3], "one a line": [lines], "one a file": [folder]}
    commands = {name: [*HEADSTART, "score", *given, "--json"] for name, given in ways.items()}
    for name, timed in side_by_side(commands, runs).items():
        show(f"{len(tasks):,} images, {name}", timed.seconds, "s")
    times = [seconds(lambda: headstart.score(tasks)) for _ in range(runs)]
    show(f"{len(tasks):,} images, a list in Python", statistics.median(times), "s")


def main(arguments=None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=11)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--quick", action="store_true", help="only hotcoco, and no tenfold size")
    options = parser.parse_args(arguments)
    slow_peers = () if options.quick else SLOW_PEERS
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "export.json"
        score = [*HEADSTART, "score", path]

        make(path, 100, 8, options.seed)
        small = {"--help": [*HEADSTART, "--help"], "JSON": [*score, "--json"], "terminal": score}
        small["page"] = [*score, "--json", "--html", Path(folder) / "report.html"]
        for name, timed in side_by_side(small, options.runs).items():
            helping = name == "--help"
            show(
                name if helping else f"100 images, {name}",
                timed.seconds,
                "s",
                most=0.25 if helping else 0.6,
            )

        make(path, 200, 500, options.seed)
        beside_peers(path, "200 images of 500 boxes", options.runs, slow_peers)
        for images, boxes in ((10_000, 2), (10_000, 20), (100_000, 2), (100_000, 8)):
            make(path, images, boxes, options.seed)
            beside_peers(path, f"{images:,} images of {boxes} boxes", min(options.runs, 3), ())
        make(path, 20_000, 8, options.seed)
        usual = beside_peers(path, "20,000 images of 8 boxes", options.runs, slow_peers)
        if not options.quick:
            make(path, 200_000, 8, options.seed)
            (large,) = side_by_side({"large": [*score, "--json"]}, 3).values()
            show(
                f"200,000 images ({large.seconds:.1f} s) over 20,000",
                large.seconds / usual,
                "x",
                most=11,
            )
            show("200,000 images: memory", large.megabytes, "MB", most=1000)
            make(path, 20_000, 8, options.seed)
            other_ways(path, options.runs)  # last: a child's peak memory starts from its parent's


if __name__ == "__main__":
    main()
