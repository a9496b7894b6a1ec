"""A backup is one SQLite file, whichever database the service uses. So it can also move one."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from headstart.core.service import Service
from headstart.environment import replace_secret
from headstart.errors import InputError, UnavailableError
from headstart.progress import Progress, silent
from headstart.store import copying, facts, projects
from headstart.store.database import FILE_NAME, Connection, Database
from headstart.store.migrations import migrate, revision_of
from headstart.sync.step import project_lock

_SECRETS = "backed_up_secrets"  # a fact that only a backup has


def back_up(
    service: Service, path: Path, *, replace: bool = False, progress: Progress = silent
) -> None:
    """The file appears only when it is whole."""
    if not path.parent.is_dir():
        raise InputError(f"The folder {path.parent} does not exist.")
    secret_files = service.environment.secret_files()
    in_use = [file for file in (service.database.file, *secret_files) if file]
    if path.exists() and any(map(path.samefile, in_use)):
        raise InputError(f"Headstart itself uses {path}. Name another file.")
    if path.exists() and not replace:
        raise InputError(f"{path} exists. Name another file, or pass --replace.")
    secrets = {file.name: file.read_text() for file in secret_files}
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".headstart-") as folder:
        with closing(Database(Path(folder))) as copy:
            migrate(copy)
            with service.database.snapshot() as source, copy.write() as target:
                _copy(source, target, "Backing up", progress)
                facts.put(target, _SECRETS, json.dumps(secrets))
            copy.make_standalone()
        (Path(folder) / FILE_NAME).replace(path)


def restore(
    service: Service, path: Path, *, replace: bool = False, progress: Progress = silent
) -> None:
    """All of the database or none of it. The next sweep adds what happened since the backup."""
    database, data_dir = service.database, service.environment.data_dir
    with database.read() as connection:
        present = [project.project_id for project in projects.every(connection)]
    if present and not replace:
        raise InputError(
            "This Headstart already holds projects. --replace puts the backup in their place."
        )
    with _opened(path, data_dir) as (source, secrets), ExitStack() as locks:
        for project_id in present:
            locks.enter_context(database.lock(project_lock(project_id), wait=True))
        with database.write() as target:
            _copy(source, target, "Restoring", progress)
            facts.remove(target, _SECRETS)
            projects.sweep_all_now(target)
    for name, secret in secrets.items():
        replace_secret(data_dir / Path(name).name, secret)


@contextmanager
def _opened(path: Path, scratch: Path) -> Iterator[tuple[Connection, dict[str, str]]]:
    """A copy is opened, since an older backup has to be migrated."""
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        shutil.copyfile(path, Path(folder) / FILE_NAME)
        with closing(Database(Path(folder))) as backup:
            try:
                whole = revision_of(backup) and backup.is_intact()
            except UnavailableError:
                whole = False
            if not whole:
                raise InputError(f"{path} is damaged, or was not written by `headstart backup`.")
            migrate(backup)
            with backup.read() as source:
                yield source, json.loads(facts.get(source, _SECRETS) or "{}")


def _copy(source: Connection, target: Connection, step: str, progress: Progress) -> None:
    done, total = 0, copying.count_rows(source)
    for rows in copying.copy_rows(source, target):
        done += rows
        progress(step, done, total)
