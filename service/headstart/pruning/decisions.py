"""What a person decided on the review page. It names frames, so it outlives any one run."""

from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from headstart.errors import InputError
from headstart.pruning.flags import Flag
from headstart.text import parse_json

Action = Literal["keep", "drop", "drop_all"]  # "drop" keeps examples of a run of bad pictures


class GroupDecision(Struct, forbid_unknown_fields=True):
    kind: Flag
    action: Action
    frames: list[str]
    fingerprints: dict[str, str] = {}  # of some of them; see `Footage.fingerprint`


# A misspelt key must not pass for "nothing decided".
class Decisions(Struct, forbid_unknown_fields=True):
    restore: list[str] = []
    groups: list[GroupDecision] = []
    fingerprints: dict[str, str] = {}  # of the restored frames

    @property
    def all_fingerprints(self) -> dict[str, str]:
        of_groups = (item for group in self.groups for item in group.fingerprints.items())
        return self.fingerprints | dict(of_groups)


def read_decisions(path: Path) -> Decisions:
    try:
        return msgspec.convert(parse_json(path.read_bytes(), str(path)), Decisions)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InputError(f"{path} is not a decisions file from the review page: {error}.") from None
