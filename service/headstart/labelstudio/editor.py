"""What Label Studio's editor shows of a prediction. A labeler cannot have deleted the rest."""

from collections import Counter
from collections.abc import Hashable, Sequence

from headstart.labelstudio.config import Condition, Controls
from headstart.scoring.regions import ANSWER_TYPES, is_about_the_task
from headstart.scoring.results import Result

Results = Sequence[Result]


def as_seen(
    predicted: Results, final: Results, controls: Controls | None
) -> tuple[Results, Results, Results]:
    """Returns the predicted and the final results to compare, and those that nobody saw."""
    unseen: list[Result] = []
    if controls:
        unseen = [r for r in (*predicted, *final) if r.from_name not in controls.names]
        if unseen:
            predicted = [result for result in predicted if result.from_name in controls.names]
            final = [result for result in final if result.from_name in controls.names]
        if controls.conditions:
            hidden = _hidden(predicted, final, controls)
            unseen += [predicted[row] for row in sorted(hidden)]
            predicted = [result for row, result in enumerate(predicted) if row not in hidden]
    answered = [result.from_name for result in predicted if result.type in ANSWER_TYPES]
    if answered and len(set(answered)) < len(answered):
        predicted = _last_answers(predicted, final)
    return predicted, final, unseen


def _last_answers(predicted: Results, final: Results) -> Results:
    """Keeps the last of a control's separate answers about the whole task, as the editor does.

    An annotation that has several itself did not go through that, so there all of them stay.
    """
    shapes = {result.id for result in predicted if result.type not in ANSWER_TYPES} - {None}
    saved = Counter((result.from_name, result.item_index or 0) for result in final)
    last: dict[Hashable, Result] = {}
    for position, result in enumerate(predicted):
        question = result.from_name, result.item_index or 0
        replaces = saved[question] < 2 and result.id not in shapes and is_about_the_task(result)
        last[question if replaces else position] = result
    return list(last.values())


def _hidden(predicted: Results, final: Results, controls: Controls) -> set[int]:
    """Finds the predicted results that the editor did not save because their control was hidden."""
    per_region = set(controls.per_region)
    about_task = [result for result in final if result.from_name not in per_region]
    parts: dict[Hashable, list[Result]] = {}
    for result in predicted:
        parts.setdefault(result.id, []).append(result)
    saved = {(r.from_name, r.id if r.from_name in per_region else None) for r in final}

    def is_hidden(result: Result, condition: Condition) -> bool:
        region = parts[result.id] if result.from_name in per_region else []
        if (result.from_name, result.id if region else None) in saved:
            return False
        if condition.when == "label":
            return not _holds(condition, [label for part in region for label in _labels(part)])
        asked = [r for r in (*region, *about_task) if condition.tag in (None, r.from_name)]
        return not _holds(condition, [c for r in asked if r is not result for c in _chosen(r)])

    return {
        row
        for condition in controls.conditions
        for row, result in enumerate(predicted)
        if result.from_name == condition.control and is_hidden(result, condition)
    }


def _holds(condition: Condition, values: list[str | int]) -> bool:
    met = any(not condition.values or str(value) in condition.values for value in values)
    return met != (condition.when == "choice-unselected")


def _labels(result: Result) -> Sequence[str | int]:
    labels = getattr(result.value, result.type, None) if result.type.endswith("labels") else None
    return labels or ()


def _chosen(result: Result) -> list[str | int]:
    """The chosen values. Of a path in a taxonomy or in nested choices, the last step counts."""
    chosen = result.value.choices or result.value.taxonomy or ()
    paths = (chosen,) if isinstance(chosen, str) else chosen
    return [path[-1] if isinstance(path, tuple) else path for path in paths if path]
