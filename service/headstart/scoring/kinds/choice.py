"""Choices and taxonomies. Each chosen value is a region, which pairs only with its equal."""

from collections.abc import Hashable
from typing import Any

from headstart.scoring.kinds.answer import Answer, same_question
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
        return same_question(predicted, final)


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
