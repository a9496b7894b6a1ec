"""Draws the sample."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Sequence

from headstart.errors import InputError
from headstart.labelstudio.copying import TaskData
from headstart.text import counted


def draw(
    tasks: Sequence[TaskData], size: int, seed: int, field: str | None, used: Collection[int] = ()
) -> list[TaskData]:
    """Draws whole episodes until it has `size` tasks. With no field, each task is an episode.

    `used` are the tasks of earlier sets, which are never drawn again."""
    episodes = defaultdict(list)
    for task in tasks:
        episodes[task.episode(field) if field else str(task.id)].append(task)
    if field and (without := episodes.pop(None, None)):
        fields = ", ".join(sorted({*without[0].data, *(without[0].meta or ())}))
        raise InputError(
            f"“{field}” is missing or empty in {counted(len(without), 'task')}, so whole episodes "
            f"cannot be drawn. Task {without[0].id} has the fields {fields}."
        )
    # One finished task puts its whole episode into training.
    free = [
        name for name, own in episodes.items() if not any(t.finished or t.id in used for t in own)
    ]
    available = sum(len(episodes[name]) for name in free)
    if available < size:
        where = "are in episodes that no labeler has begun" if field else "are unfinished"
        where += " and were in no earlier set" if used else ""
        raise InputError(
            f"The sample needs {size:,} tasks, and {available:,} {where}. Import more, or lower "
            "--size."
        )
    sample: list[TaskData] = []
    for name in sorted(free, key=lambda name: _hash_order(seed, name)):
        if len(sample) >= size:
            break
        sample += episodes[name]
    return sorted(sample, key=lambda task: task.id)


def _hash_order(seed: int, name: str | None) -> bytes:
    """Gives a sort key that, unlike a library's shuffle, gives the same sample in every version."""
    return hashlib.sha256(f"{seed}:{name}".encode()).digest()
