"""Raises the eval set's alerts, each once."""

import time
from collections.abc import Iterator
from typing import Any

from headstart.alerts.alert import new_alert, store_alert
from headstart.core.projects import describe
from headstart.core.service import Service
from headstart.evalset import sets
from headstart.evalset.clean_score import SATURATED_NOTICE, CleanScore, labeled_words
from headstart.evalset.notices import OLDEST_DAYS
from headstart.evalset.status import VERSIONS_ON_REPORT
from headstart.store import alerts
from headstart.store.evalsets import StoredSet
from headstart.text import Advice, listed_ids

QUIET_SECONDS = 3600  # until someone acts, labelers meet one eval task after another


def review_set(service: Service, stored: StoredSet) -> None:
    """Only one process at a time may run this for a project."""
    project = describe(service, service.project(stored.project_id))
    found, prefix = sets.status(service, stored, VERSIONS_ON_REPORT), f"eval {stored.info.number} "
    with service.database.read() as connection:
        watched = alerts.watched(connection, project.id)
    said = {subject.removeprefix(prefix): state for subject, state in watched.items()}
    for type_, state, words in _due(project.id, found, said):
        alert = new_alert(service, project, type_, words)
        with service.database.write() as connection:
            alerts.watch(connection, project.id, prefix + type_, state)
            store_alert(connection, alert)


def _due(
    project: int, found: CleanScore, said: dict[str, Any]
) -> Iterator[tuple[str, Any, Advice]]:
    """The type of each new alert, what to remember of it, and its words."""
    replace_it = f"Run `headstart eval create {project} --replace`."
    labeled = found.labeled_in_training
    told, told_at = said.get("eval_labeled", ((), 0))
    if set(labeled) - set(told) and time.time() - told_at > QUIET_SECONDS:
        yield "eval_labeled", (labeled, time.time()), labeled_words(project, listed_ids(labeled))
    if (apart := found.divergence) and apart.since_id >= said.get("eval_diverged", 0):
        yield "eval_diverged", max(version.id for version in found.versions), found.words
    if found.saturated and "eval_saturated" not in said:
        words = Advice("The eval set is saturated", SATURATED_NOTICE, replace_it)
        yield "eval_saturated", True, words
    if found.age_days > OLDEST_DAYS and "eval_old" not in said:
        evidence = f"It was drawn {found.age_days:,} days ago, and the footage may have changed."
        yield "eval_old", True, Advice("The eval set is over a year old", evidence, replace_it)
