"""The one place that wires the parts together. Use cases take a `Service`."""

import secrets
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from tempfile import TemporaryDirectory
from typing import Self

from headstart.core.change_guard import ChangeGuard
from headstart.core.loading import Loader
from headstart.core.loop import Loop, LoopRound
from headstart.environment import DEFAULT_PORT, Environment
from headstart.errors import InputError
from headstart.files.cache import FileCache
from headstart.labelstudio.client import LabelStudio
from headstart.labelstudio.media import Media
from headstart.store import facts, projects, upkeep
from headstart.store.database import Database
from headstart.store.migrations import exists, migrate

MEDIA_CACHE_BYTES = 256 << 20


class Service:
    def __init__(self, environment: Environment) -> None:
        """Opens the installation, and creates it if it is new. Most commands use `existing`."""
        self.environment = environment
        self.database = Database(environment.data_dir, environment.database_url)
        migrate(self.database)
        self.loader = Loader(self.database, int(self.environment.cache_mb * 2**20))
        self._loops: list[Loop] = []
        self._until_closed = ExitStack()

    @classmethod
    def existing(cls) -> Self:
        """Opens the installation for a command, and creates none where a variable is mistyped."""
        environment = Environment()
        if not exists(environment.data_path, environment.database_url):
            place = "DATABASE_URL" if environment.database_url else environment.data_path
            raise InputError(
                f"Headstart has no data in {place}. Check HEADSTART_DATA_DIR and DATABASE_URL, or "
                "begin with `headstart serve` and `headstart connect PROJECT_ID`."
            )
        return cls(environment)

    @classmethod
    @contextmanager
    def existing_or_temporary(cls, environment: Environment) -> Iterator[Self]:
        """Opens the installation for a check that also works before the first start."""
        with TemporaryDirectory() as folder:
            if not exists(environment.data_path, environment.database_url):
                temporary = {"DATABASE_URL": f"sqlite:///{folder}/empty"}
                environment = Environment({**environment.variables, **temporary})
            with closing(cls(environment)) as service:
                yield service

    def mark_running(self) -> None:
        """Tells `restore` that the database is in use."""
        upkeep.mark_running(self.database, self._until_closed)

    def close(self) -> None:
        for loop in self._loops:
            loop.stop()
        self._until_closed.close()
        self.database.close()

    def start_loop(self, name: str, work: LoopRound, seconds: float, meanwhile: str = "") -> Loop:
        """Repeats `work` in the background, `seconds` apart, until the service is closed."""
        loop = Loop(name, work, seconds, meanwhile)
        self._loops.append(loop)
        loop.start()
        return loop

    def loop_problems(self) -> dict[str, str | None]:
        """Gives each loop of this process by its name, with what is wrong with it, if anything."""
        return {loop.name: loop.problem for loop in self._loops}

    @cached_property
    def label_studio(self) -> LabelStudio:
        api = LabelStudio.from_environment(self.environment)
        api.before_change = ChangeGuard(self.database, api).check
        return api

    @cached_property
    def media(self) -> Media:
        return self._until_closed.enter_context(Media(self.label_studio))

    @cached_property
    def media_cache(self) -> FileCache:
        """Thumbnails and tasks' data, by project. All of it can be fetched again."""
        return FileCache(self.environment.data_dir / "cache", MEDIA_CACHE_BYTES)

    def project(self, project_id: int) -> projects.StoredProject:
        with self.database.read() as connection:
            return projects.get(connection, project_id)

    @cached_property
    def installation(self) -> str:
        """Tells our webhooks from those of another Headstart on the same project."""
        with self.database.write() as connection:
            facts.put(connection, facts.INSTALLATION, secrets.token_hex(8), replace=False)
            return facts.get(connection, facts.INSTALLATION) or ""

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
