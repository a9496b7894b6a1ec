"""The error rates of predicted text: transcripts, OCR, captions."""

from msgspec import Struct

from headstart.analysis.selection import Selection
from headstart.scoring.edits import DISTANCES
from headstart.scoring.names import key_of
from headstart.text import counted


class TextErrors(Struct):
    """Edits over the length of the final texts. A rate can pass 1, and is None with no text."""

    cer: float | None
    wer: float | None
    texts: int  # paired regions with text, and whole-task texts
    edited: int
    characters: int
    words: int

    def describe(self) -> str:
        edited = f"Labelers edited {self.edited:,} of {counted(self.texts, 'predicted text')}."
        if self.cer is None or self.wer is None:
            return edited
        return f"{edited} Character error rate: {self.cer:.1%}; word error rate: {self.wer:.1%}."


def text_errors(selection: Selection) -> TextErrors | None:
    edits, label = selection.scored.edits, selection.filters.label
    edits = edits.compress(selection.selected.take(edits["image"]))
    if label is not None:
        edits = edits[edits["label"] == key_of(label)]
    if not len(edits):
        return None
    character_edits, characters, word_edits, words = (int(edits[name].sum()) for name in DISTANCES)
    return TextErrors(
        cer=character_edits / characters if characters else None,
        wer=word_edits / words if words else None,
        texts=len(edits),
        edited=int((edits["character_edits"] > 0).sum()),
        characters=characters,
        words=words,
    )
