"""What a comparison of two models finds. Differences are model B less model A."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from headstart.analysis.interval import Estimate
from headstart.labelstudio.objects import Content
from headstart.scoring.drawing import Panel
from headstart.text import Advice

EXAMPLES = 3

FairSource = Literal["challenger_split", "eval_set", "no_prelabels"]
Which = Literal["a", "b"]
_OTHER: dict[Which | None, Which | None] = {"a": "b", "b": "a", None: None}


class DrawnTask(Struct):
    task: int
    url: str | None
    panel: Panel
    content: Content | None


class ModelFigures(Struct):
    """One model's figures on one source of evidence."""

    score: float | None
    images: int
    cutoff: float | None  # its best; None where an older Headstart scored it
    examples: list[DrawnTask] = []


class Evidence(Struct, kw_only=True):
    source: FairSource
    title: str
    metric: str
    a: ModelFigures
    b: ModelFigures
    difference: Estimate | None
    better: Which | None
    more_tasks: int | None = None  # that would settle it, where that can be estimated
    notes: list[str] = []
    examples_are: str = ""

    def swapped(self) -> "Evidence":
        """Gives the same evidence with A and B exchanged."""
        old = self.difference
        difference = Estimate(-old.high, -old.low, -old.value) if old else None
        return replace(self, a=self.b, b=self.a, difference=difference, better=_OTHER[self.better])


class ModelComparison(Struct, kw_only=True):
    a: str | None  # null if the project has no two versions
    b: str | None
    better: str | None  # one of the two names
    words: Advice
    evidence: list[Evidence]
    notices: list[str]
    versions: list[str]  # that can be named, the most relevant first


def ahead(difference: Estimate | None) -> Which | None:
    """Names the model that is clearly ahead."""
    if difference is None or difference.low <= 0 <= difference.high:
        return None
    return "b" if difference.value > 0 else "a"
