"""Times whole processes, and prints results beside their targets."""

import os
import statistics
import subprocess
import sys
import time
from typing import NamedTuple

HEADSTART = [sys.executable, "-m", "headstart"]


class Timed(NamedTuple):
    seconds: float
    megabytes: float  # the peak of the largest process


def seconds(action) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def time_process(command) -> Timed:
    began = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"failed: {command}")
    return Timed(time.perf_counter() - began, usage.ru_maxrss / 1024)


def side_by_side(commands: dict, runs: int) -> dict[str, Timed]:
    """Medians. The commands take turns, so that a busy moment hits all alike."""
    rounds = [[time_process(command) for command in commands.values()] for _ in range(runs)]
    return {
        name: Timed(statistics.median(t.seconds for t in own), max(t.megabytes for t in own))
        for name, own in zip(commands, zip(*rounds, strict=True), strict=True)
    }


def show(what: str, value: float, unit: str, *, least=None, most=None) -> None:
    target = ""
    if least is not None or most is not None:
        met = value >= least if most is None else value <= most
        bound = f"at least {least}" if most is None else f"at most {most}"
        target = f"  target {bound}: {'met' if met else 'MISSED'}"
    print(f"{what:<64}{value:>9.2f} {unit:<3}{target}", flush=True)
