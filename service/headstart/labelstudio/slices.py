"""Cuts a list of tasks into slices without reading it through, which saves a pass over the file.

A cut is a guess: it is made where the text looks like the start of a task. Decoding proves it,
since a slice that starts with a task and ends inside one is not valid JSON.
"""

import re
from bisect import bisect_right
from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from typing import Any

import msgspec

from headstart.labelstudio.tasks import Task, decode_task
from headstart.scoring.limits import MOST_TASK_BYTES

SLICE_BYTES = 1 << 20  # smaller ones cost more calls, and larger ones more misses of the cache

_BETWEEN_TASKS = re.compile(
    rb'\}\s*,(?=\s*\{\s*(?:"id":\s*\d+,\s*)?"(?:annotations|predictions|drafts|data)":)'
)
_decode_tasks = msgspec.json.Decoder(list[Task], strict=False).decode
_split = msgspec.json.Decoder(list[msgspec.Raw]).decode


def cut(entries: memoryview) -> list[memoryview]:
    """Cuts what stands between a list's brackets into slices of about `SLICE_BYTES`."""
    slices, start = [], 0
    while found := _BETWEEN_TASKS.search(entries, start + SLICE_BYTES, start + MOST_TASK_BYTES):
        slices.append(entries[start : found.end() - 1])
        start = found.end()
    return [*slices, entries[start:]]


def decode_slice(part: memoryview) -> list[Task]:
    """Decodes a slice's tasks. Raises `msgspec.DecodeError` if it is not a run of whole tasks."""
    try:
        return _decode_tasks(_as_list(part))
    except (msgspec.ValidationError, UnicodeError, RecursionError):
        return list(map(decode_task, split(part)))


def split(part: memoryview) -> list[memoryview]:
    """Splits a slice into its entries, as views of the file that keep no copy in memory."""
    try:
        lengths = list(map(len, _split(_as_list(part))))
    except RecursionError as error:
        raise msgspec.DecodeError(str(error)) from None
    entries, end = [], 0
    for length in lengths:
        while part[end] in b", \t\r\n":
            end += 1
        end += length
        entries.append(part[end - length : end])
    return entries


def _as_list(part: memoryview) -> bytes:
    if len(part) > MOST_TASK_BYTES:
        raise msgspec.DecodeError("a task in it may be past the limit")
    return b"".join((b"[", part, b"]"))


class SlicedTasks(Sequence[memoryview]):
    """The undecoded tasks of slices whose cuts are proven. A slice is split when it is needed."""

    def __init__(self, slices: list[memoryview], counts: list[int]) -> None:
        self._firsts = [0, *accumulate(counts)]
        self._entries = cache(lambda number: split(slices[number]))

    def __len__(self) -> int:
        return self._firsts[-1]

    def __getitem__(self, position: Any) -> Any:
        number = bisect_right(self._firsts, position) - 1
        return self._entries(number)[position - self._firsts[number]]
