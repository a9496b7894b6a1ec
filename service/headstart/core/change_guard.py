"""Keeps Headstart from changing a Label Studio that is not its own to change."""

import time

from headstart.labelstudio import reads
from headstart.labelstudio.client import LabelStudio, LabelStudioError, ignoring
from headstart.store import facts, projects
from headstart.store.database import Database
from headstart.text import listed_ids

TRUSTED_SECONDS = 10  # so that a run of changes costs one check


def not_taken_over(database: Database) -> list[int]:
    """Lists the projects that came from a backup, and have not been connected since."""
    with database.read() as connection:
        names = facts.starting_with(connection, facts.RESTORED)
        ids = [project.project_id for project in projects.every(connection)] if names else []
    return [id_ for id_ in ids if f"{facts.RESTORED}{id_}" in names]


class ChangeGuard:
    """Its `check` runs before every call that changes something, whichever feature makes it."""

    def __init__(self, database: Database, api: LabelStudio) -> None:
        self._database, self._api = database, api
        self._trusted_until = -1.0

    def check(self) -> None:
        if restored := not_taken_over(self._database):
            raise LabelStudioError(
                "This Headstart was restored from a backup, and changes nothing in Label Studio "
                "while the original may still run. If it replaces the original, run `headstart "
                f"connect` for each project: {listed_ids(restored)}."
            )
        if time.monotonic() > self._trusted_until:
            if self._is_another_label_studio():
                raise LabelStudioError(
                    f"Label Studio at {self._api.url} is not the one that was connected, so "
                    "nothing is changed in it. Check LABEL_STUDIO_URL."
                )
            self._trusted_until = time.monotonic() + TRUSTED_SECONDS

    def _is_another_label_studio(self) -> bool:
        """Returns whether it has other projects under our ids, and none of ours."""
        with self._database.read() as connection:
            connected = [project for project in projects.every(connection) if project.confirmed]
        differs = False
        for project in connected:
            with ignoring(403, 404):
                info = reads.project_info(self._api, project.project_id)
                if reads.is_same_project(project.identity, info.created_at):
                    return False
                differs = True
        return differs
