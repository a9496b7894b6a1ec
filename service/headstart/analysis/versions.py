"""Reads a model's name and its iteration from a `model_version`."""

import re
from functools import lru_cache

CHALLENGER = "challenger: "  # the gateway puts this before the versions of a challenger

_REVISION = re.compile(r" ?\(revision [0-9]+\)$")
_WHOLE_NUMBER = r"[0-9]{1,18}(?![0-9a-z]|\.[0-9])"
_COUNTER = re.compile(
    rf"(?<![a-z])(?:iteration|iter|step|epoch|round|v)[-_ =:]?({_WHOLE_NUMBER})", re.IGNORECASE
)
_BARE_COUNTER = re.compile(r"[0-9]{1,6}")
_NUMBER_UNLESS_OF_RUN = re.compile(
    r"((?<![a-z])(?:run|exp|session)[-_ =:]?[0-9]+)|[0-9]+", re.IGNORECASE
)


def revised(name: str, number: int) -> str:
    """Names a version whose answers are new although the backend's name for it is not."""
    return f"{name} (revision {number})".lstrip()


def unrevised(version: str) -> str:
    """Returns the backend's own name for a version."""
    return _REVISION.sub("", version) if version.endswith(")") else version


@lru_cache(maxsize=1 << 17)
def parse_version(version: str, pattern: str | None = None) -> tuple[str | None, int | None]:
    """The model's name and the counter. Versions that have neither share one session."""
    if pattern:
        return _parse_with(pattern, version)
    if _BARE_COUNTER.fullmatch(version):
        return "", int(version)
    counters = list(_COUNTER.finditer(version))
    if not counters:
        return None, None
    name = _NUMBER_UNLESS_OF_RUN.sub(r"\1", version[: counters[-1].start()])
    return name.strip("-_ =:"), int(counters[-1][1])


def _parse_with(pattern: str, version: str) -> tuple[str | None, int | None]:
    match = re.search(pattern, version)
    if not match:
        return None, None
    groups = match.groupdict(default="")
    counter = groups.get("iteration", "")
    return groups.get("session", ""), int(counter) if re.fullmatch(_WHOLE_NUMBER, counter) else None
