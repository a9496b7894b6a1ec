"""Names the version that a backend behind the gateway served, by its answers and not its name."""

import time
from bisect import bisect_right
from collections.abc import Sequence

from headstart.core.service import Service
from headstart.store import backend_versions, gateway
from headstart.store.backend_versions import Stretch


def version_at(stretches: Sequence[Stretch], name: str, moment: float) -> str:
    """Returns the version of a prediction that was made at `moment`, under the backend's `name`."""
    position = bisect_right(stretches, moment, key=lambda stretch: stretch.since)
    before = stretches[position - 1] if position else None
    after = stretches[position] if position < len(stretches) else None

    found = None
    if before and moment <= before.until:
        found = before
    elif before and (before.renames or name == before.last_name):
        # Between two probes. If the name does not tell which answered, the nearer one does.
        could_be_after = after and (before.renames or name == after.first_name)
        nearer_after = after and after.since - moment < moment - before.until
        found = after if could_be_after and nearer_after else before
    elif after and name == after.first_name:
        found = after
    return found.version if found and found.version is not None else name


def served_version(service: Service, project_id: int, name: str) -> str:
    """Returns the version of the project's own backend, which now calls itself `name`."""
    now = time.time()
    with service.database.read() as connection:
        if not gateway.get(connection, project_id):
            return name
        return version_at(backend_versions.stretches_from(connection, project_id, now), name, now)
