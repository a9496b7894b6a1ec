"""What to say about footage that moves, which no threshold can prune well."""

from collections.abc import Iterator, Sequence

from headstart.pruning.difference import MAX_CHANGE
from headstart.pruning.manifest import ManifestFrame
from headstart.pruning.selection import KeptFrames

NEARLY_ALL = 0.9
FEW_FRAMES = 20  # a camera with fewer is not worth thinning
# In grey levels. A change of this much is plain to see.
HIGH_LIMIT = 40


def thinning_advice(selection: KeptFrames, cameras: dict[str, range]) -> str | None:
    """Says why nearly all frames of a camera stay, and how to keep fewer."""
    distinct = selection.reasons["distinct"]
    moving = [
        camera
        for camera, span in cameras.items()
        if len(span) >= FEW_FRAMES and distinct[span.start : span.stop].mean() >= NEARLY_ALL
    ]
    if not moving:
        return None
    where = ""
    if len(moving) < len(cameras):
        where = f" of {moving[0]}" if len(moving) == 1 else f" of {len(moving):,} cameras"
    return (
        f"Something changes in nearly every frame{where}, so nearly all of those stay. To keep "
        "fewer, --every 10 takes one frame in 10, besides protected and flagged ones. What shows "
        "for fewer than 10 frames can then be lost."
    )


def high_threshold_warning(threshold: float, frames: Sequence[ManifestFrame]) -> Iterator[str]:
    highest = max(frame.limit or 0 for frame in frames)
    if highest > HIGH_LIMIT:
        yield (
            f"At --threshold {threshold:g}, a change of up to {highest:.0f} of the {MAX_CHANGE:g} "
            "grey levels does not count, so a frame in which things have moved can pass for a "
            "near-duplicate. To thin footage that moves, use --every instead."
        )
