"""Runs the benchmarks beside their peers, and prints each figure with its target.

Each also runs alone, with options of its own: `python -m benchmarks.score --help`.
"""

import argparse
import os
import subprocess
import sys

PARTS = {
    "score": [],
    "shapes": [],
    "report": [],
    "explorer": [],
    "trend": [],
    "trend_digits": [],
    "labelers": [],
    "service": [],
    "projects": [],
    "soak": [],
    "gateway": [],
    "challenger": [],
    "eval": [],
    "leakage": [],
    "next_tasks": [],
    "accept": [],
    "whole_loop": [],
    "prune": ["--cleanvision-python", sys.executable, "--large", "100000"],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all if none is named")
    parts = parser.parse_args().parts or list(PARTS)
    if unknown := set(parts) - PARTS.keys():
        parser.error(f"no such part: {', '.join(unknown)}")
    failed = []
    for part in parts:
        print(f"\n== {part}: {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}", flush=True)
        if subprocess.run([sys.executable, "-m", f"benchmarks.{part}", *PARTS[part]]).returncode:
            failed.append(part)
    if failed:
        sys.exit(f"Did not pass: {', '.join(failed)}")


if __name__ == "__main__":
    main()
