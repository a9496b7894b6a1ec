"""What the examples need from a connected project or from an export."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from headstart.labelstudio.objects import ObjectTag
from headstart.labelstudio.reading import Reading, compare
from headstart.labelstudio.tasks import Annotation, Prediction
from headstart.scoring.overlaps import Comparison
from headstart.text import Json


class Work(NamedTuple):
    """An annotation as it was scored, and the prediction that it is compared with."""

    annotation: Annotation
    prediction: Prediction | None

    def comparison(self, reading: Reading) -> Comparison:
        return compare(self.prediction or Prediction(), self.annotation, reading)[0]


class Files(Protocol):
    """Tasks' files. Fetching one raises a `HeadstartError` with the cause."""

    def tags(self) -> Mapping[str, ObjectTag]: ...
    def public_address(self, address: str) -> str | None: ...
    def text(self, address: str, task: int) -> bytes: ...
    def thumbnail(self, address: str, task: int, longest_side: int) -> bytes: ...


class TaskSource(Protocol):
    """Each method takes rows of the images table, and gives None for one that is gone."""

    @property
    def reading(self) -> Reading: ...
    @property
    def files(self) -> Files: ...
    def work(self, rows: Sequence[int]) -> list[Work | None]: ...
    def data(self, rows: Sequence[int]) -> list[Json | None]: ...
    def whole_tasks(self, rows: Sequence[int]) -> list[Json | None]: ...
    def held_out(self) -> set[int]: ...
