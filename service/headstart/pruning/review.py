"""The offline page on which a person restores dropped frames and judges the flagged groups."""

from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

import jinja2
import msgspec
import numpy as np

from headstart.pruning.difference import MAX_CHANGE
from headstart.pruning.flags import BAD_PICTURE
from headstart.pruning.manifest import KIND_NAMES
from headstart.pruning.plan import Plan, change_and_noise
from headstart.pruning.previews import previews, thumbnails
from headstart.pruning.selection import examples_of
from headstart.text import counted

CLOSEST_CALLS = 40
OTHER_CALLS = 10
MAX_GROUPS = 60
FRAMES_PER_GROUP = 4
MAX_THUMBNAILS = 5000  # about 30 MB


def write_review(plan: Plan, path: Path) -> None:
    pairs = _sample_of_deletions(plan)
    # Open questions first, and of those the ones that decide the most frames.
    groups = sorted(
        zip(plan.manifest.groups, plan.groups, strict=True),
        key=lambda both: (both[0].decision is not None, -len(both[0].frames)),
    )[:MAX_GROUPS]
    totals = np.cumsum([len(group.frames) for _, group in groups])
    groups = groups[: max(1, int((totals <= MAX_THUMBNAILS).sum()))]
    strips = [
        _spread(group.frames, MAX_THUMBNAILS) if group.frames[FRAMES_PER_GROUP:] else []
        for _, group in groups
    ]
    samples = [_spread(group.frames, FRAMES_PER_GROUP) for _, group in groups]
    pictures, comparisons = previews(
        plan.footage, [frame for sample in samples for frame in sample], pairs, plan.ignore
    )
    shown = [described for described, _ in groups]
    fingerprints = {plan.footage.names[f]: plan.footage.fingerprint(f) for f in pictures}
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("headstart.pruning"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("review.html").render(
        manifest=plan.manifest,
        source=plan.footage.path.resolve().name,
        names=plan.footage.names,
        groups=list(zip(shown, samples, strips, strict=True)),
        pairs=[
            (frame, pairs[frame], comparisons[frame]) for frame in pairs if frame in comparisons
        ],
        closeness=_closeness(plan),
        restored=plan.overrides.restored,
        pictures=pictures,
        kind_names=KIND_NAMES,
        thumbnails=thumbnails(plan.footage, {frame for strip in strips for frame in strip}),
        examples_of=lambda g: examples_of(len(g.frames)) if g.kind in BAD_PICTURE else 0,
        counted=counted,
        data=msgspec.to_builtins(
            {"earlier": plan.overrides.decisions, "groups": shown, "fingerprints": fingerprints}
        ),
        style=_asset("web/static/headstart.css") + _asset("pruning/static/review.css"),
        script=_asset("pruning/static/review.js"),
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(page, encoding="utf-8", errors="replace")


def _sample_of_deletions(plan: Plan) -> dict[int, int]:
    """Maps dropped frames to stand-ins, closest calls first. Restored ones stay, to be undone."""
    duplicates = np.flatnonzero(plan.selection.reasons["near_duplicate"]).tolist()
    stand_ins = {frame: int(plan.selection.stand_in[frame]) for frame in duplicates}
    for frame in plan.overrides.restored:
        if (original := int(plan.copies.original[frame])) != frame:
            stand_ins[frame] = original
        elif back := int(plan.rows["back"][frame, plan.column]):
            stand_ins[frame] = frame - back
    closeness = _closeness(plan)
    ranked = sorted(stand_ins, key=lambda frame: -closeness[frame])
    sample = ranked[:CLOSEST_CALLS] + _spread(ranked[CLOSEST_CALLS:], OTHER_CALLS)
    return {frame: stand_ins[frame] for frame in sample}


def _closeness(plan: Plan) -> list[float]:
    """Gives each frame's change as a share of the change that would have kept it."""
    change, noise = change_and_noise(plan.rows, plan.column, plan.copies)
    shares: list[float] = (
        change / np.clip(plan.manifest.threshold * noise, 1e-9, MAX_CHANGE)
    ).tolist()
    return shares


def _spread(frames: Sequence[int], most: int) -> list[int]:
    places = np.linspace(0, len(frames) - 1, min(most, len(frames))).round().astype(int)
    return [frames[place] for place in places]


def _asset(path: str) -> str:
    return files("headstart").joinpath(path).read_text(encoding="utf-8")
