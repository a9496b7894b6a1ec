"""Free text about a whole task. A control's lines are one region, with its name as the class."""

from typing import Any

from headstart.scoring import limits
from headstart.scoring.kinds.answer import Answer, equal_pairs, questions
from headstart.scoring.kinds.base import CandidatePairs, Regions, Value


class Text(Answer):
    code = 10
    name = "text"
    plural = "texts"
    types = ("textarea",)
    fields = {"text": str | tuple[str, ...]}
    lowest_overlap = 0  # a text that was written anew still counts in the error rates

    def answers(self, value: Value) -> list[str]:
        lines = (value.text,) if isinstance(value.text, str) else value.text or ()
        return [line for line in lines if line]

    def split(self, control: str, value: Value) -> list[dict[str, Any]]:
        text = "\n".join(self.answers(value))
        return [{"text": text, "labels": (control,)}] if text else []

    def overlaps(self, predicted: Regions, final: Regions) -> CandidatePairs:
        from rapidfuzz.distance.Levenshtein import normalized_similarity

        i, j, overlap = equal_pairs(*questions(predicted, final))
        for pair in range(len(i)):
            a, b = (
                r.value.text or "" for r in (predicted.results[i[pair]], final.results[j[pair]])
            )
            limits.check(max(len(a), len(b)), limits.MOST_CHARACTERS, "characters in a text")
            overlap[pair] = normalized_similarity(a, b)
        return CandidatePairs(i, j, overlap)
