"""Free text about a whole task. A control's lines are one region, with its name as the class."""

from collections.abc import Hashable

from headstart.scoring import limits
from headstart.scoring.kinds.answer import Answer, same_question
from headstart.scoring.kinds.base import CandidatePairs, Regions
from headstart.scoring.results import Result, Value


class Text(Answer):
    code = 10
    name = "text"
    plural = "texts"
    types = ("textarea",)

    def answers(self, value: Value) -> list[str]:
        lines = (value.text,) if isinstance(value.text, str) else value.text or ()
        return [line for line in lines if line]

    def split(self, result: Result) -> list[Value]:
        text = "\n".join(self.answers(result.value))
        return [Value(text=text, labels=(result.from_name or "",))] if text else []

    def geometry(self, value: Value) -> Hashable:
        return value.text

    def overlaps(self, predicted: Regions, final: Regions) -> CandidatePairs:
        from rapidfuzz.distance.Levenshtein import normalized_similarity

        i, j, overlap = same_question(predicted, final)
        for pair in range(len(i)):
            a, b = (
                r.value.text or "" for r in (predicted.results[i[pair]], final.results[j[pair]])
            )
            limits.check(max(len(a), len(b)), limits.MOST_CHARACTERS, "characters in a text")
            overlap[pair] = normalized_similarity(a, b)
        return CandidatePairs(i, j, overlap)
