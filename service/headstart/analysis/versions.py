"""Reads a model's name and its iteration from a `model_version`."""

import re
from functools import lru_cache
from typing import Any, NamedTuple

CHALLENGER = "challenger: "  # the gateway puts this before the versions of a challenger

_REVISION = re.compile(r" ?\(revision [0-9]+\)$")
_BACKEND = re.compile(rf"{CHALLENGER}|backend [0-9]+: ")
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


def of_backend(number: int, version: str) -> str:
    """Names a version of a project's second or later backend. A promoted backend gets a number
    only if it names its versions as an earlier one did."""
    return version if number == 1 else f"backend {number}: {version}"


class Version(NamedTuple):
    """What a version's name says, with the gateway's additions."""

    backend: str  # the prefix of a challenger or a numbered backend, or empty
    model: str | None
    counter: int | None
    is_revision: bool


def read_version(version: str, pattern: str | None) -> Version:
    prefix = _BACKEND.match(version)
    backend = prefix[0] if prefix else ""
    own_name, revisions = _REVISION.subn("", version.removeprefix(backend))
    return Version(backend, *parse_version(own_name, pattern), revisions > 0)


_ESCAPE_OR_SET = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\{,[0-9]+\}")
_LETTER = r"\pL\pN_"
_RESPELLED = {r"\w": f"[{_LETTER}]", r"\W": f"[^{_LETTER}]", r"\Z": r"\z"}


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


@lru_cache(maxsize=64)
def compile_pattern(pattern: str) -> Any:
    """Compiles a user's pattern with RE2, whose time is linear in the length of the version.

    Raises `ValueError` with the cause.
    """
    import re2  # type: ignore[import-untyped]

    options = re2.Options()
    options.log_errors = False
    try:
        groups = re.compile(pattern).groupindex  # RE2 takes some typing errors for plain text
        compiled = re2.compile(_ESCAPE_OR_SET.sub(_for_re2, pattern), options)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"version_pattern is no regular expression: {error}.") from None
    except re2.error as error:
        raise ValueError(
            f"version_pattern cannot be used: {error.args[0].decode(errors='replace')}. It may "
            "have no lookahead, lookbehind or backreference, and no count above 1,000."
        ) from None
    if not {"session", "iteration"} & groups.keys():
        raise ValueError("version_pattern needs (?P<session>…) or (?P<iteration>…)")
    return compiled


def _for_re2(found: re.Match[str]) -> str:
    """Respells what means something else to RE2 than to Python, such as its ASCII-only `\\w`."""
    if found[0].startswith("["):
        return re.sub(r"\\.", lambda escape: _LETTER if escape[0] == r"\w" else escape[0], found[0])
    return _RESPELLED.get(found[0], found[0].replace("{,", "{0,"))


def _parse_with(pattern: str, version: str) -> tuple[str | None, int | None]:
    match = compile_pattern(pattern).search(version)
    if not match:
        return None, None
    groups = match.groupdict(default="")
    counter = groups.get("iteration", "")
    return groups.get("session", ""), int(counter) if re.fullmatch(_WHOLE_NUMBER, counter) else None
