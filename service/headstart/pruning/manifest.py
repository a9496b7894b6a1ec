"""The result of pruning, as `--json` prints it."""

from msgspec import Struct

from headstart.metrics.evaluation import ClassScore, Difference
from headstart.pruning.decisions import Action
from headstart.pruning.flags import Flag

KIND_NAMES: dict[Flag, str] = {
    "smeared": "Smeared, or less detailed than usual",
    "dark": "Dark",
    "washed_out": "Washed out",
    "outlier": "Unlike the camera’s other frames",
    "outlier_folder": "Folder unlike the rest",
}


class ManifestFrame(Struct, gc=False):
    path: str
    keep: bool
    reasons: list[str]
    stand_in: str | None
    camera: str
    held_out: bool
    # In grey levels: how far it is from the frame that it was compared with, and how far it has to
    # be to count as changed. None where there was no frame of its size to compare with.
    change: float | None
    limit: float | None


class PruneSummary(Struct):
    frames: int
    kept: int  # for training, so without the held-out frames
    held_out: int
    near_duplicates: int
    copies: int  # those of them that copy a picture outside their run
    thinned: int
    dropped_in_review: int
    unreadable: int
    skipped_files: int
    measurements_reused: int


class Camera(Struct):
    name: str
    frames: int
    kept: int
    limit: float | None  # the median over its frames


class FlaggedGroup(Struct):
    kind: Flag
    camera: str
    decision: Action | None
    frames: list[str]


class ClassCount(Struct):
    """In frames, leaving out the held-out ones."""

    name: str
    rare: bool
    before: int
    after: int


class Alternative(Struct):
    threshold: float
    kept: int


class UnreadableFile(Struct):
    path: str
    cause: str


class ClassProof(Struct):
    name: str
    before: ClassScore
    after: ClassScore
    f1_change: Difference
    fell: bool  # in mAP or F1, by however little
    removed: list[str] | None = None  # for a class that fell, if the labels have it


class Proof(Struct):
    images: int
    difference: dict[str, Difference]
    classes: list[ClassProof]
    notices: list[str]


class Manifest(Struct):
    source: str
    threshold: float
    every: int
    summary: PruneSummary
    thresholds: list[Alternative]
    cameras: list[Camera]
    classes: list[ClassCount]
    groups: list[FlaggedGroup]
    unreadable: list[UnreadableFile]
    warnings: list[str]
    advice: str | None
    frames: list[ManifestFrame]
    proof: Proof | None = None
