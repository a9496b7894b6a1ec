"""The one place that wires the parts together. Use cases take a `Service`."""

import secrets
import time
from functools import cached_property

from headstart.core.loading import Loader
from headstart.environment import DEFAULT_PORT, Environment
from headstart.labelstudio.client import LabelStudio
from headstart.store import facts, projects
from headstart.store.database import Database
from headstart.store.migrations import migrate


class Service:
    def __init__(self, environment: Environment | None = None) -> None:
        self.environment = environment = environment or Environment()
        self.database = Database(environment.data_dir, environment.database_url)
        migrate(self.database)
        self.loader = Loader(self.database)

    def close(self) -> None:
        self.database.close()

    @cached_property
    def label_studio(self) -> LabelStudio:
        return LabelStudio.from_environment(self.environment)

    def project(self, project_id: int) -> projects.StoredProject:
        with self.database.read() as connection:
            return projects.get(connection, project_id)

    @cached_property
    def installation(self) -> str:
        """Tells our webhooks from those of another Headstart on the same project."""
        with self.database.write() as connection:
            facts.put(connection, "installation", secrets.token_hex(8), replace=False)
            return facts.get(connection, "installation") or ""

    @property
    def public_url(self) -> str:
        """Where people reach the service: as configured, else where it last listened."""
        if configured := self.environment.public_url:
            return configured
        with self.database.read() as connection:
            return facts.get(connection, "listening_at") or f"http://127.0.0.1:{DEFAULT_PORT}"

    @property
    def internal_url(self) -> str:
        """Where Label Studio reaches the service."""
        return self.environment.internal_url or self.public_url

    def check_writable(self) -> None:
        """Raises `UnavailableError` if not. A full disk or a standby server can still be read."""
        with self.database.write() as connection:
            facts.put(connection, "written_at", str(time.time()))

    def note_listening(self, url: str) -> None:
        with self.database.write() as connection:
            facts.put(connection, "listening_at", url)
