"""The settings of a report: from the request, else the project's saved ones, else the defaults.

This struct is their one definition. Flags, query parameters and the JSON schema come from it.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from headstart.analysis.versions import compile_pattern
from headstart.errors import InputError
from headstart.scoring.thresholds import Thresholds
from headstart.text import parse_json

Share = Annotated[float, Meta(ge=0, le=1)]


class Settings(Thresholds, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Settings of a Headstart report."""

    images_per_point: Annotated[
        int, Meta(ge=1, le=1000, description="Images in each point of the charts.")
    ] = 25
    horizon: Annotated[
        int, Meta(ge=50, le=100_000, description="The forecast looks this many images ahead.")
    ] = 500
    min_gain: Annotated[
        float,
        Meta(ge=0.001, le=0.5, description="A smaller gain over the horizon is a plateau."),
    ] = 0.02
    version_pattern: Annotated[
        Annotated[str, Meta(max_length=500)] | None,
        Meta(description="Regular expression with the groups `session` and `iteration`."),
    ] = None
    remaining: Annotated[
        Annotated[int, Meta(ge=0, le=10**12)] | None,
        Meta(description="Images left to label. The service counts them if this is not set."),
    ] = None
    hourly_rate: Annotated[
        Annotated[float, Meta(ge=0, le=10**9)] | None,
        Meta(description="What an hour of labeling costs, in any currency."),
    ] = None
    by_hand_project: Annotated[
        Annotated[int, Meta(ge=1, le=2**31 - 1)] | None,
        Meta(description="A connected project whose by-hand images are the time baseline."),
    ] = None
    prelabel_from: Annotated[
        Share | None,
        Meta(description="The gateway withholds all prelabels until they reach this score."),
    ] = None
    t1: Annotated[
        Share | None,
        Meta(
            description="The cut-off to try, or to save for a backend. It hides nothing by itself."
        ),
    ] = None
    t2: Annotated[
        Share | None,
        Meta(description="From this confidence up a region is trusted. It accepts no task."),
    ] = None
    target_precision: Annotated[
        float, Meta(ge=0.5, le=0.999, description="The precision that the suggested T2 must meet.")
    ] = 0.95
    inter_by: Annotated[
        Literal["regions", "views"],
        Meta(description="An image is Inter by any of its regions, or by its most confident."),
    ] = "regions"
    untrained_only: Annotated[
        bool, Meta(description="Judge only confidences given before their task was labeled.")
    ] = False
    weight_by_area: Annotated[
        bool, Meta(description="Weight each region's confidence by its area.")
    ] = False

    def __post_init__(self) -> None:
        if self.t1 is not None and self.t2 is not None and self.t1 > self.t2:
            raise ValueError(f"t1 ({self.t1}) must not be above t2 ({self.t2}).")

    @property
    def thresholds(self) -> Thresholds:
        return Thresholds(**{name: getattr(self, name) for name in Thresholds.__struct_fields__})


def resolve(values: Mapping[str, Any] | None = None) -> Settings:
    """Numbers may come as text, as in a query."""
    values = values or {}
    for name in sorted(values.keys() - set(Settings.__struct_fields__)):
        from difflib import get_close_matches

        near = get_close_matches(name, Settings.__struct_fields__, n=1)
        known = ", ".join(Settings.__struct_fields__)
        hint = f"Did you mean {near[0]}?" if near else f"The settings are {known}."
        raise InputError(f"There is no setting {name!r}. {hint}")
    try:
        "".join(value for value in values.values() if isinstance(value, str)).encode()
        settings = msgspec.convert(values, Settings, strict=False)
    except UnicodeError:  # once saved, no report could be written with it
        raise InputError("A setting holds text that is not valid Unicode.") from None
    except msgspec.ValidationError as error:
        name = str(error).rpartition("`$.")[2].rstrip("`")
        if name not in values:
            raise InputError(str(error)) from None
        raise InputError(f"{name} must be {allowed(name)}, not {values[name]!r}.") from None
    # Not checked by `Settings` itself, since a kept report must open whatever pattern it names.
    if fault := pattern_fault(settings.version_pattern):
        raise InputError(fault)
    return settings


def pattern_fault(pattern: str | None) -> str | None:
    """Says why a `version_pattern` cannot be used, if it cannot."""
    try:
        if pattern:
            compile_pattern(pattern)
    except ValueError as error:
        return str(error)
    return None


def usable(saved: Mapping[str, Any] | None) -> dict[str, Any]:
    """A project's saved settings, less a pattern that an older Headstart took and this refuses."""
    values = dict(saved or {})
    if pattern_fault(values.get("version_pattern")):
        del values["version_pattern"]
    return values


def overridden(saved: Mapping[str, Any], asked: Mapping[str, Any]) -> Settings:
    """A threshold that is asked for takes along a saved one that stands in its way."""
    values = {**usable(saved), **explicit(asked)}
    t1, t2 = values.get("t1"), values.get("t2")
    if t1 is not None and t2 is not None and t1 > t2:
        values["t1"] = values["t2"] = t1 if "t1" in asked else t2
    return resolve(values)


def schema() -> dict[str, Any]:
    found: dict[str, Any] = msgspec.json.schema(Settings)["$defs"]["Settings"]
    found["properties"]["$schema"] = {"type": "string"}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **found}


def allowed(name: str, described: dict[str, Any] | None = None) -> str:
    """A setting's range, in words."""
    field = described or schema()["properties"][name]
    field = field.get("anyOf", [field])[0]
    if "enum" in field:
        return " or ".join(field["enum"])
    if field["type"] == "boolean":
        return "true or false"
    if field["type"] == "string":
        return f"a text of at most {field['maxLength']} characters"
    number = "a whole number" if field["type"] == "integer" else "a number"
    return f"{number} from {field['minimum']:,} to {field['maximum']:,}"


def parse_config(data: bytes, source: str) -> dict[str, Any]:
    """The settings that a JSON config names, checked one by one."""
    values = parse_json(data, source)
    if not isinstance(values, dict):
        raise InputError(f'{source} must hold a JSON object, such as {{"iou_min": 0.3}}.')
    values.pop("$schema", None)
    try:
        return explicit(values)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


def read_config(path: Path | None) -> dict[str, Any]:
    return parse_config(path.read_bytes(), str(path)) if path else {}


def explicit(values: Mapping[str, Any]) -> dict[str, Any]:
    """The same settings, checked and in their own types."""
    settings = resolve(values)
    return {name: getattr(settings, name) for name in values}
