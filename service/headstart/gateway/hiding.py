"""Takes the regions that are below their cut-off out of a prediction."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from headstart.analysis.confidence.cutoffs import Cutoffs
from headstart.gateway.protocol import as_prediction
from headstart.scoring.regions import class_name, labels_of, regions_of
from headstart.scoring.results import Result
from headstart.text import Json


def shown_results(prediction: Json, cutoffs: Cutoffs) -> list[Any]:
    """Returns the results that a labeler gets. Those that share an id go together, one that
    cannot be read stays, and a relation goes with either of its regions."""
    results = prediction["result"]
    keys = [_key(result, position) for position, result in enumerate(results)]
    positions_of: dict[str | int, list[int]] = defaultdict(list)
    for position, key in enumerate(keys):
        positions_of[key].append(position)

    def read(parts: list[Any]) -> Sequence[Result]:
        return as_prediction({"result": parts}).result or ()

    def hides(parts: Sequence[Result]) -> bool:
        regions = regions_of(parts)[0]
        return bool(regions) and all(
            cutoffs.hides(class_name(labels), score if region.score is None else region.score)
            for region, labels in zip(regions, labels_of(regions), strict=True)
        )

    score = as_prediction({"score": prediction.get("score")}).score
    all_read = read(results)  # empty if one of them is broken
    hidden = {
        key
        for key, own in positions_of.items()
        if hides([all_read[at] for at in own] if all_read else read([results[at] for at in own]))
    }
    shown = []
    for key, result in zip(keys, results, strict=True):
        if isinstance(result, dict):
            ends = {str(result[end]) for end in ("from_id", "to_id") if end in result}
            if key in hidden or not hidden.isdisjoint(ends):
                continue
            if len(positions_of[key]) == 1 and (chosen := _several_choices(result)):
                left = [
                    choice for choice in chosen if not hides(read([_choosing(result, [choice])]))
                ]
                result = _choosing(result, left)
        shown.append(result)
    return shown


def _key(result: Any, position: int) -> str | int:
    has_id = isinstance(result, dict) and result.get("id") not in (None, "")
    return str(result["id"]) if has_id else position


def _several_choices(result: Json) -> list[Any]:
    """Returns the values of a result that chooses several, each of which is a region."""
    type_, value = result.get("type"), result.get("value")
    chosen = type_ in ("choices", "taxonomy") and isinstance(value, dict) and value.get(type_)
    return chosen if isinstance(chosen, list) and len(chosen) > 1 else []


def _choosing(result: Json, chosen: list[Any]) -> Json:
    return result | {"value": result["value"] | {result["type"]: chosen}}
