"""Choices and taxonomies. Each chosen value is a region."""

from collections import defaultdict
from collections.abc import Hashable
from itertools import count
from typing import Any

import numpy as np

from headstart.scoring.arrays import Ints
from headstart.scoring.kinds.answer import Answer, equal_pairs, questions
from headstart.scoring.kinds.base import CandidatePairs, Labels, Regions, Value


class Choice(Answer):
    code = 8
    name = "choice"
    plural = "choices"
    types = ("choices",)
    fields = {"choices": str | tuple[str | int | tuple[str | int, ...], ...]}
    categorical = True

    def answers(self, value: Value) -> list[str]:
        chosen = (value.choices,) if isinstance(value.choices, str) else value.choices or ()
        return [_path(choice) for choice in chosen if choice != ""]

    def split(self, control: str, value: Value) -> list[dict[str, Any]]:
        return [{"labels": (answer,)} for answer in dict.fromkeys(self.answers(value))]

    def geometry(self, value: Value) -> Hashable:
        return None

    def overlaps(self, predicted: Regions, final: Regions) -> CandidatePairs:
        """Pairs a value with its equal, and a single answer with the one that replaced it."""
        question_i, question_j = questions(predicted, final)
        most = len(question_i) + len(question_j)
        values_i, values_j = (np.bincount(q, minlength=most) for q in (question_i, question_j))
        single = (values_i == 1) & (values_j == 1)
        codes: dict[Hashable, int] = defaultdict(count().__next__)

        def numbered(question: Ints, side: Regions) -> Ints:
            rows = zip(question.tolist(), single[question].tolist(), side.results, strict=True)
            return np.array([codes[q, alone or r.value.labels] for q, alone, r in rows], np.int64)

        return equal_pairs(numbered(question_i, predicted), numbered(question_j, final))


class Taxonomy(Choice):
    code = 9
    name = "taxonomy"
    plural = "taxonomy choices"
    types = ("taxonomy",)
    fields = {"taxonomy": tuple[Labels, ...]}

    def answers(self, value: Value) -> list[str]:
        return [_path(path) for path in value.taxonomy or () if path]


def _path(choice: str | int | tuple[str | int, ...]) -> str:
    """A taxonomy's value, and a nested choice, is the path from the top down to it."""
    return " / ".join(map(str, choice)) if isinstance(choice, tuple) else str(choice)
