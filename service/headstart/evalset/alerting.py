"""Raises the eval set's alerts, each once."""

import time
from collections.abc import Iterator
from typing import Any

from headstart.alerts.alert import AlertType, News, announce, announced
from headstart.core.service import Service
from headstart.evalset import sets
from headstart.evalset.clean_score import CleanScore
from headstart.evalset.status import VERSIONS_ON_REPORT
from headstart.evalset.words import OLDEST_DAYS, SATURATED_NOTICE, labeled_words
from headstart.store.evalsets import StoredSet
from headstart.text import Advice, listed_ids

QUIET_SECONDS = 3600  # until someone acts, labelers meet one eval task after another


def review_set(service: Service, stored: StoredSet) -> None:
    """Raises the alerts that are due for a set. Only one process at a time may run this for a
    project."""
    project_id, prefix = stored.project_id, f"eval {stored.info.number} "
    found = sets.status(service, stored, VERSIONS_ON_REPORT)
    for type_, state, words in _due(project_id, found, announced(service, project_id, prefix)):
        announce(service, project_id, News(type_, words), {prefix + type_: state})


def _due(
    project: int, found: CleanScore, said: dict[str, Any]
) -> Iterator[tuple[AlertType, Any, Advice]]:
    """Gives the type of each new alert, what to remember of it, and its words."""
    replace_it = f"Run `headstart eval create {project} --replace`."
    labeled = found.labeled_in_training
    told, told_at = said.get(AlertType.EVAL_LABELED, ((), 0))
    if set(labeled) - set(told) and abs(time.time() - told_at) > QUIET_SECONDS:
        words = labeled_words(project, listed_ids(labeled))
        yield AlertType.EVAL_LABELED, (labeled, time.time()), words
    apart = None if found.drop else found.divergence  # a drop is the greater news
    if apart and apart.since_id >= said.get(AlertType.EVAL_DIVERGED, 0):
        yield AlertType.EVAL_DIVERGED, max(version.id for version in found.versions), found.words
    told_since = said.get(AlertType.EVAL_DROPPED, [])
    if found.drop and found.drop.since_id not in told_since:
        yield AlertType.EVAL_DROPPED, [*told_since[-20:], found.drop.since_id], found.words
    if found.saturated and AlertType.EVAL_SATURATED not in said:
        words = Advice("The eval set is saturated", SATURATED_NOTICE, replace_it)
        yield AlertType.EVAL_SATURATED, True, words
    if found.age_days > OLDEST_DAYS and AlertType.EVAL_OLD not in said:
        evidence = f"It was drawn {found.age_days:,} days ago, and the footage may have changed."
        words = Advice("The eval set is over a year old", evidence, replace_it)
        yield AlertType.EVAL_OLD, True, words
