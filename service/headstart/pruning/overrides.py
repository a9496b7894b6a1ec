"""What the user asks for particular frames: lists, labels and decisions, as frame numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from headstart.errors import InputError
from headstart.files.suffixes import is_image
from headstart.pruning.classes import DEFAULT_CONFIDENCE, frames_by_class, rare_classes
from headstart.pruning.decisions import Action, Decisions, read_decisions
from headstart.pruning.flags import Flag, Group
from headstart.pruning.footage import Footage
from headstart.pruning.names import FrameFinder, Warn
from headstart.text import counted


@dataclass(frozen=True)
class OverrideFiles:
    keep: Sequence[str] = ()
    held_out: Sequence[str] = ()
    labels: Sequence[Path] = ()
    confidence_threshold: float | None = None
    rare: Sequence[str] = ()
    decisions: Path | None = None
    eval_set: str | int | None = None


class DecidedFrames(NamedTuple):
    kind: Flag
    action: Action
    frames: list[int]


@dataclass
class Overrides:
    keep: set[int]
    held_out: set[int]
    classes: dict[str, set[int]]
    rare: set[str]
    decisions: Decisions
    restored: set[int] = field(default_factory=set)
    decided: list[DecidedFrames] = field(default_factory=list)


def read_overrides(files: OverrideFiles, footage: Footage, warn: Warn) -> Overrides:
    finder = FrameFinder(footage, warn)
    cutoff = (
        DEFAULT_CONFIDENCE if files.confidence_threshold is None else files.confidence_threshold
    )
    classes = frames_by_class(files.labels, cutoff, finder, warn)
    overrides = Overrides(
        keep={frame for given in files.keep for frame in _frames(given, footage, finder)},
        held_out={frame for given in files.held_out for frame in _frames(given, footage, finder)},
        classes={name: frames for name, frames in classes.items() if frames},
        rare=rare_classes(classes, len(footage.names), files.rare),
        decisions=read_decisions(files.decisions) if files.decisions else Decisions(),
    )
    if files.decisions:
        _add_decisions(overrides, footage, finder, str(files.decisions), warn)
    return overrides


def _frames(given: str, footage: Footage, finder: FrameFinder) -> set[int]:
    """Finds the frames of a list, a frame or folder of the source, or a folder of copies."""
    path = Path(given)
    if path.is_file() and not is_image(path):
        return finder.listed(path)
    if found := finder.named(given) or finder.named(str(path.resolve())):
        return set(found)
    if not path.is_dir():
        raise InputError(f"{given} is not a list file, a folder or a frame of {footage.path}.")
    if footage.path.resolve().is_relative_to(path.resolve()):
        return set(range(len(footage.names)))
    copies = {name: finder.pictured(f"{path.name}/{name}") for name in Footage(path).names}
    frames = {frame for found in copies.values() for frame in found}
    finder.report([name for name, found in copies.items() if not found], bool(frames), given)
    return frames


def _add_decisions(
    overrides: Overrides, footage: Footage, finder: FrameFinder, source: str, warn: Warn
) -> None:
    # Exact names only: a loose match could drop a frame that nobody looked at.
    numbers = {name: frame for frame, name in enumerate(footage.names)}
    decisions = overrides.decisions
    names = decisions.restore + [name for group in decisions.groups for name in group.frames]
    unknown = [name for name in names if name not in numbers]
    finder.report(unknown, len(unknown) < len(names), source)

    prints = {name: saved for name, saved in decisions.all_fingerprints.items() if name in numbers}
    if others := {n for n, saved in prints.items() if footage.fingerprint(numbers[n]) != saved}:
        cause = f"{min(others)} is not the picture that was reviewed"
        if len(others) == len(prints):
            raise InputError(f"{source} was saved for other footage: {cause}.")
        warn(f"{source}: {cause}. The decisions on such frames ({len(others):,}) are left out.")
        decisions.restore = [name for name in decisions.restore if name not in others]
        decisions.groups = [group for group in decisions.groups if others.isdisjoint(group.frames)]

    overrides.restored = {numbers[name] for name in decisions.restore if name in numbers}
    for group in decisions.groups:
        if frames := sorted({numbers[name] for name in group.frames if name in numbers}):
            overrides.decided.append(DecidedFrames(group.kind, group.action, frames))


def check_flags(overrides: Overrides, groups: Sequence[Group], source: Path, warn: Warn) -> None:
    """Tells a decisions file of other footage by its flags, where it has no fingerprints."""
    if overrides.decisions.all_fingerprints:
        return
    flagged = {(group.kind, frame) for group in groups for frame in group.frames}
    drops = [decided for decided in overrides.decided if decided.action != "keep"]
    dropped = {(d.kind, f) for d in drops for f in d.frames if f not in overrides.held_out}
    if dropped and dropped.isdisjoint(flagged):
        raise InputError(
            f"{source} seems to be saved for other footage: none of the frames that it drops has "
            "that flag here. Review this footage with --review."
        )
    if unflagged := dropped - flagged:
        warn(f"{source} drops {counted(len(unflagged), 'frame')} without that flag here.")
