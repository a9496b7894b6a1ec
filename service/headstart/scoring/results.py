"""One entry of a prediction's or an annotation's `result`, with the fields that scoring needs."""

from collections import defaultdict
from typing import Any

from msgspec import Struct, defstruct

from headstart.scoring.kinds import KINDS
from headstart.scoring.kinds.base import Labels

# Never scored, but a change to one of them shows that someone edited the annotation.
_UNSCORED_FIELDS = {"datetime": str}


def _value_fields() -> list[tuple[str, Any, None]]:
    """Collects the keys that the kinds read. Each may be None, as NaN is once it is stored."""
    types: dict[str, Any] = defaultdict(lambda: None)
    for kind in KINDS:
        labels = {type_: Labels for type_ in (*kind.types, "labels") if type_.endswith("labels")}
        for name, type_ in (kind.fields | labels).items():
            types[name] |= type_
    return [(name, type_ | None, None) for name, type_ in (types | _UNSCORED_FIELDS).items()]


Value: Any = defstruct(
    "Value", _value_fields(), frozen=True, gc=False, omit_defaults=True, rename="camel"
)


class Result(Struct, gc=False, omit_defaults=True):
    type: str
    id: str | int | None = None
    from_name: str | None = None
    to_name: str | None = None
    item_index: int | None = None
    origin: str | None = None
    score: float | None = None
    original_width: float | None = None
    original_height: float | None = None
    value: Value = Value()
