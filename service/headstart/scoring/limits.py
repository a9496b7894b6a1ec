"""What one annotation or prediction may hold. Past a limit it is left out as unreadable.

Each is far above real use, and low enough to be scored in 1 GB. docs/scoring.md lists them.
"""

from headstart.errors import Unreadable

MOST_TASK_BYTES = 40_000_000  # of JSON, with all its annotations and predictions
MOST_REGIONS = 50_000
MOST_PAIRS = 2_000_000  # of regions close enough to be paired under some setting
MOST_POLYGON_POINTS = 50_000
MOST_CROSSINGS = 20_000  # of a polygon with itself
MOST_EDGE_PAIRS = 30_000_000  # edges that lie above one another, in polygons that overlap
MOST_MASK_PIXELS = 250_000_000
MOST_MASK_BYTES = 5_000_000
MOST_FRAMES = 1_000_000
MOST_FRAMES_COMPARED = 200_000_000  # summed over the tracks, and the pairs of tracks that meet
MOST_CHARACTERS = 100_000
MOST_CHARACTERS_COMPARED = 20_000_000  # summed over the pairs of regions that overlap
MOST_SPANS_ACROSS_PARAGRAPHS = 2_000


def check(count: float, most: int, what: str) -> None:
    if count > most:
        raise Unreadable(f"it is past the limit of {most:,} {what}")
