"""Follows one camera through time and finds the runs of frames in which nothing changed.

A frame is compared with the first of its run, not with its neighbour, so that drift adds up.
Which frame that is depends on the threshold, so several thresholds are followed at once.
"""

from collections.abc import Callable, Sequence
from functools import cache

from headstart.pruning.difference import BlockImage, FrameDifference, compare
from headstart.pruning.measurements import Rows

# In multiples of the noise.
DEFAULT_THRESHOLD = 2.0
SHOWN_THRESHOLDS = (1.5, 2.0, 3.0, 4.0, 6.0)
# In grey levels. Rounding in a codec reaches the first even in clean footage. The second keeps a
# picture that moves everywhere from passing for a noisy one. It also makes footage stay whose
# compression is so coarse that a small defect is no stronger than its artefacts.
MIN_NOISE, MAX_NOISE = 2.25, 4.5
# Noise changes with the time of day, so it is read from this many of the latest frames.
NOISE_MEMORY = 100
# A picture that stood for this many frames is still known after a one-frame event.
SETTLED = 3


class RunFinder:
    """Fills in `rows`. They are all its state, so it can take up where an earlier run stopped."""

    def __init__(
        self,
        thresholds: Sequence[float],
        reload: Callable[[int], BlockImage | None],
        last: int | None,
    ) -> None:
        self._thresholds = thresholds
        self._reload = reload
        self._last = last
        self._pictures: dict[int, BlockImage | None] = {}

    def add(
        self, rows: Rows, frame: int, picture: BlockImage, step: FrameDifference | None
    ) -> None:
        """Places a frame in a run. `step` is its difference from the last readable, if known."""
        last, self._last = self._last, frame
        self._pictures[frame] = picture
        if last is None:
            return

        @cache
        def difference_from(earlier: int) -> FrameDifference:
            if earlier == last and step:
                return step
            if earlier not in self._pictures:
                self._pictures[earlier] = self._reload(earlier)
            other = self._pictures[earlier]
            return compare(other, picture) if other else FrameDifference(float("inf"), 0.0)

        rows["step_noise"][frame] = difference_from(last).noise
        most_noise = _most_noise(rows[max(0, frame - NOISE_MEMORY) : frame + 1])
        needed = {frame}
        for column, threshold in enumerate(self._thresholds):
            back = rows["back"][:, column]
            candidates = [last - int(back[last])]
            if not back[last] and last and back[last - 1] >= SETTLED - 1:
                candidates.append(last - 1 - int(back[last - 1]))
            needed.update(candidates)
            compared = []
            for candidate in candidates:
                difference = difference_from(candidate)
                noise = max(MIN_NOISE, min(difference.noise, most_noise))
                compared.append((difference.change / noise, difference.change, noise))
                if difference.change <= threshold * noise:
                    back[frame] = frame - candidate
                    break
            _, rows["change"][frame, column], rows["noise"][frame, column] = min(compared)
        self._pictures = {key: held for key, held in self._pictures.items() if key in needed}


def _most_noise(recent: Rows) -> float:
    """Bounds the noise by quiet neighbours, since a change all over the frame looks like it."""
    # A frame that the recorder wrote twice says nothing about noise.
    steps = sorted(noise for noise in recent["step_noise"].tolist() if noise > 0.01)
    return min(MAX_NOISE, 1.5 * steps[len(steps) // 4]) if steps else 0.0
