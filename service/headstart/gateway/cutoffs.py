"""Applies cut-offs at a project's gateway, and takes them off again."""

import time
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from headstart.analysis.confidence.cutoffs import Cutoffs
from headstart.core.projects import selection_of, settings_of
from headstart.core.service import Service
from headstart.errors import InputError
from headstart.gateway.route import changing_route, store_route
from headstart.labelstudio import copying

CutoffLevel = Annotated[float, Meta(ge=0, le=1)]


class CutoffChange(Struct, forbid_unknown_fields=True):
    """What is not named stays as it is. A class that is null goes back to the overall cut-off."""

    overall: CutoffLevel | None = None
    classes: dict[str, CutoffLevel | Literal["off"] | None] = {}


def read_change(values: Any) -> CutoffChange:
    try:
        return msgspec.convert(values, CutoffChange)
    except msgspec.ValidationError as error:
        raise InputError(
            f'A cut-off is a confidence from 0 to 1, or "off" for a class: {error}.'
        ) from None


def set_cutoffs(
    service: Service, project_id: int, change: CutoffChange, *, merge: bool = True
) -> tuple[Cutoffs, Cutoffs]:
    """Changes the cut-offs, or with no `merge` replaces them. Returns the old and the new."""
    with changing_route(service, project_id, "Cut-offs need") as route:
        old = route.cutoffs or Cutoffs()
        base = old if merge else Cutoffs()
        _check_classes(service, project_id, change.classes.keys() - old.classes.keys())
        named: Mapping[str, float | Literal["off"] | None] = {**base.classes, **change.classes}
        classes = {name: own for name, own in sorted(named.items()) if own is not None}
        new = Cutoffs(base.overall if change.overall is None else change.overall, classes, old.id)
        if new != old:
            new = replace(new, id=max(round(time.time() * 1000), old.id + 1))
            hides = new.overall or any(classes.values())
            store_route(
                service, project_id, replace(route.changed_now(), cutoffs=new if hides else None)
            )
    return old, new


def _check_classes(service: Service, project_id: int, names: Iterable[str]) -> None:
    """Refuses a class that neither the scores nor the labeling config have: it would do nothing."""
    if not (unknown := set(names)):
        return
    project = service.project(project_id)
    scored = selection_of(service, project, settings_of(project)).scored
    known = {scored.names[key] for key in scored.outcomes.classes.tolist()}
    if unknown - known:
        known |= copying.project_setup(service.label_studio, project_id).labels
    for name in sorted(unknown - known):
        near = get_close_matches(name, known, n=5, cutoff=0)
        hint = f" The nearest are {', '.join(map(repr, near))}." if near else ""
        raise InputError(f"Project {project_id} has no class {name!r}.{hint}")
