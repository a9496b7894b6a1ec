"""How much labelers edited predicted text: the edit distances behind the error rates."""

from collections.abc import Collection

import numpy as np

from headstart.scoring import limits
from headstart.scoring.regions import texts_of
from headstart.scoring.results import Result

# One row for each pair with text that some setting could make. This layout is stored: a change
# needs a migration.
EDITS = np.dtype(
    [
        ("image", "<i4"),
        ("pair", "<i4"),  # its position among the image's pairs
        ("label", "<i8"),  # as predicted
        ("counted", "?"),  # set by grading, for the pairs that count under its thresholds
        ("character_edits", "<i4"),
        ("characters", "<i4"),  # of the final text
        ("word_edits", "<i4"),
        ("words", "<i4"),
    ]
)
DISTANCES = ["character_edits", "characters", "word_edits", "words"]
NO_EDITS = np.zeros(0, EDITS)


def distances(
    predicted: Result, final: Result, controls: Collection[str | None]
) -> tuple[int, int, int, int]:
    """Compares two regions' texts in the given controls. Returns the `DISTANCES`, summed."""
    from rapidfuzz.distance.Levenshtein import distance

    before, after = texts_of(predicted), texts_of(final)
    character_edits = characters = word_edits = words = 0
    for control in controls:
        a, b = before.get(control, ""), after.get(control, "")
        limits.check(max(len(a), len(b)), limits.MOST_CHARACTERS, "characters in a text")
        character_edits += distance(a, b)
        characters += len(b)
        word_edits += distance(a.split(), b.split())
        words += len(b.split())
    return character_edits, characters, word_edits, words
