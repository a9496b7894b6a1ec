"""Measures the footage, applies what the user asked for, and describes the result."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from headstart.files.images import ImageProblem
from headstart.progress import Progress, silent
from headstart.pruning import manifest
from headstart.pruning.advice import high_threshold_warning, thinning_advice
from headstart.pruning.copies import Copies, find_copies
from headstart.pruning.decisions import Action
from headstart.pruning.difference import MAX_CHANGE, Area
from headstart.pruning.eval_frames import frames_of_eval_set
from headstart.pruning.flags import Flag, Group, flagged_groups
from headstart.pruning.footage import Footage
from headstart.pruning.measurements import Rows
from headstart.pruning.measuring import Measurer
from headstart.pruning.overrides import OverrideFiles, Overrides, check_flags, read_overrides
from headstart.pruning.runs import DEFAULT_THRESHOLD, SHOWN_THRESHOLDS
from headstart.pruning.selection import NOBODY, KeptFrames, select, thin


@dataclass(frozen=True)
class Plan:
    """Frame numbers are places in `footage.names`, and in `manifest.frames`."""

    footage: Footage
    ignore: Sequence[Area]
    rows: Rows
    column: int
    groups: list[Group]
    copies: Copies
    overrides: Overrides
    selection: KeptFrames
    manifest: manifest.Manifest

    @property
    def training_frames(self) -> list[int]:
        frames: list[int] = np.flatnonzero(self.selection.training).tolist()
        return frames


def plan_pruning(
    footage: Footage,
    files: OverrideFiles = OverrideFiles(),  # noqa: B008 - it cannot change
    threshold: float = DEFAULT_THRESHOLD,
    ignore: Sequence[Area] = (),
    cache: Path | None = None,
    progress: Progress = silent,
    every: int = 1,
) -> Plan:
    warnings: list[str] = []
    thresholds = sorted({*SHOWN_THRESHOLDS, float(threshold)})
    column = thresholds.index(threshold)
    measurer = Measurer(footage, thresholds, tuple(ignore), cache, progress)
    # A wrong list should be refused before the slow part, but a video's frames are not known yet.
    of_videos = measurer.measure_videos()
    overrides = read_overrides(files, footage, warnings.append)
    if files.eval_set:
        rare = {frame for name in overrides.rare for frame in overrides.classes[name]}
        overrides.held_out |= frames_of_eval_set(
            files.eval_set, footage, rare, warnings.append, progress
        )
    rows = measurer.measure_images()
    rows = np.concatenate([rows, *of_videos]) if of_videos else rows

    considered = np.ones(len(rows), bool)
    considered[list(overrides.held_out)] = False
    groups = flagged_groups(rows, footage.cameras, considered)
    if files.decisions:
        # Saved decisions can name as smeared what is only another view, and must still open.
        loose = flagged_groups(rows, footage.cameras, considered, loosely=True)
        check_flags(overrides, groups + loose, files.decisions, warnings.append)
    copies = find_copies(footage, rows, groups, considered, ignore)
    selections = [
        thin(
            select(rows, place, groups, copies.within(value), overrides),
            footage.cameras.values(),
            every,
        )
        for place, value in enumerate(thresholds)
    ]
    selection = selections[column]
    frames = list(_frames(footage, rows, column, threshold, copies, selection))
    warnings += high_threshold_warning(threshold, frames)
    # Under a lower threshold, it may be the noise that keeps the frames.
    advise = every == 1 and threshold >= DEFAULT_THRESHOLD
    totals = {reason: int(marked.sum()) for reason, marked in selection.reasons.items()}
    described = manifest.Manifest(
        source=str(footage.path),
        threshold=threshold,
        every=every,
        summary=manifest.PruneSummary(
            frames=len(rows),
            kept=int(selection.training.sum()),
            held_out=totals["held_out"],
            near_duplicates=totals["near_duplicate"],
            copies=totals["copy"],
            thinned=totals["thinned"],
            dropped_in_review=totals["dropped_in_review"],
            unreadable=totals["unreadable"],
            skipped_files=len(footage.skipped),
            measurements_reused=measurer.reused,
        ),
        thresholds=[
            manifest.Alternative(value, int(other.training.sum()))
            for value, other in zip(thresholds, selections, strict=True)
        ],
        cameras=[
            _camera(name, frames[span.start : span.stop]) for name, span in footage.cameras.items()
        ],
        classes=[
            manifest.ClassCount(
                name,
                name in overrides.rare,
                before=len(found - overrides.held_out),
                after=int(selection.training[list(found)].sum()),
            )
            for name, found in overrides.classes.items()
        ],
        groups=list(_groups(groups, footage, overrides)),
        unreadable=[
            manifest.UnreadableFile(footage.names[frame], ImageProblem(rows["problem"][frame]).text)
            for frame in np.flatnonzero(rows["problem"])
        ],
        warnings=[*warnings, *measurer.warnings, *_skipped_folders(footage)],
        advice=thinning_advice(selection, footage.cameras) if advise else None,
        frames=frames,
    )
    return Plan(footage, ignore, rows, column, groups, copies, overrides, selection, described)


def _frames(
    footage: Footage,
    rows: Rows,
    column: int,
    threshold: float,
    copies: Copies,
    selection: KeptFrames,
) -> Iterator[manifest.ManifestFrame]:
    reasons: list[list[str]] = [[] for _ in footage.names]
    for reason, marked in sorted(selection.reasons.items()):
        for frame in np.flatnonzero(marked).tolist():
            reasons[frame].append(reason)
    changes, noises = (values.tolist() for values in change_and_noise(rows, column, copies))
    training, stand_ins = selection.training.tolist(), selection.stand_in.tolist()
    for camera, span in footage.cameras.items():
        for frame in span:
            held_out = "held_out" in reasons[frame]
            compared = noises[frame] > 0 and math.isfinite(changes[frame])
            limit = min(threshold * noises[frame], MAX_CHANGE)
            yield manifest.ManifestFrame(
                path=footage.names[frame],
                keep=training[frame] or held_out,
                reasons=reasons[frame],
                stand_in=None if stand_ins[frame] == NOBODY else footage.names[stand_ins[frame]],
                camera=camera,
                held_out=held_out,
                change=round(changes[frame], 2) if compared else None,
                limit=round(limit, 2) if compared else None,
            )


def change_and_noise(rows: Rows, column: int, copies: Copies) -> tuple[Rows, Rows]:
    """Compares each frame with its original if it is a copy, else as `RunFinder` did."""
    is_copy = copies.original != np.arange(len(rows))
    return (
        np.where(is_copy, copies.change, rows["change"][:, column]),
        np.where(is_copy, copies.noise, rows["noise"][:, column]),
    )


def _camera(name: str, frames: list[manifest.ManifestFrame]) -> manifest.Camera:
    limits = [frame.limit for frame in frames if frame.limit is not None]
    kept = sum(frame.keep and not frame.held_out for frame in frames)
    return manifest.Camera(
        name, len(frames), kept, round(float(np.median(limits)), 1) if limits else None
    )


def _groups(
    groups: list[Group], footage: Footage, overrides: Overrides
) -> Iterator[manifest.FlaggedGroup]:
    decided: dict[tuple[Flag, int], Action] = {
        (kind, frame): action for kind, action, frames in overrides.decided for frame in frames
    }
    for group in groups:
        # A run that has grown since the decision is a question again.
        actions = {decided.get((group.kind, frame)) for frame in group.frames}
        yield manifest.FlaggedGroup(
            group.kind,
            group.camera,
            actions.pop() if len(actions) == 1 else None,
            [footage.names[frame] for frame in group.frames],
        )


def _skipped_folders(footage: Footage) -> Iterator[str]:
    for name in footage.skipped:
        if (footage.folder / name).is_dir():
            yield f"The folder {name} was skipped: it is a link, or cannot be opened."
