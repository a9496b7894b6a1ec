"""A backup is one SQLite file, whichever database the service uses. So it can also move one."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from urllib.parse import quote
from zlib import crc32

from headstart.core.service import Service
from headstart.environment import PREVIOUS_SECRET_FILE, WEBHOOK_SECRET_FILE, replace_secret
from headstart.errors import InputError, UnavailableError
from headstart.progress import Progress, silent
from headstart.store import copying, facts, projects, upkeep
from headstart.store.database import FILE_NAME, Connection, Database
from headstart.store.migrations import migrate, revision_of
from headstart.store.projects import project_lock
from headstart.text import counted

_SECRETS = "backed_up_secrets"  # a fact that only a backup has


def back_up(
    service: Service, path: Path, *, replace: bool = False, progress: Progress = silent
) -> None:
    """Writes a backup. The file appears only when it is whole."""
    if not path.parent.is_dir():
        raise InputError(f"The folder {path.parent} does not exist.")
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not an ordinary file. Name another.")
    path = path.resolve()  # so that a link stays one
    secret_files = service.environment.secret_files()
    in_use = [file for file in (service.database.file, *secret_files) if file]
    if path.exists() and any(map(path.samefile, in_use)):
        raise InputError(f"Headstart itself uses {path}. Name another file.")
    if path.exists() and not replace:
        raise InputError(f"{path} exists. Name another file, or pass --replace.")
    if path.exists() and path.stat().st_size:
        _check_replaceable(service, path)
    secrets = {file.name: file.read_text() for file in secret_files}
    with service.database.lock("backup", wait=True), _work_folder(path) as folder:
        with closing(Database(folder)) as copy:
            migrate(copy)
            with service.database.snapshot() as source, copy.write() as target:
                _copy(source, target, "Backing up", progress)
                facts.put(target, _SECRETS, json.dumps(secrets))
            copy.make_standalone()
        (folder / FILE_NAME).replace(path)


def _check_replaceable(service: Service, path: Path) -> None:
    """Refuses to replace anything but an earlier backup of this installation."""
    try:
        with (
            closing(Database(path.parent, f"sqlite:///{quote(str(path))}")) as old,
            old.read() as connection,
        ):
            is_backup = facts.get(connection, _SECRETS) is not None
            theirs, held = facts.get(connection, facts.INSTALLATION), projects.count(connection)
    except UnavailableError:
        is_backup = False
    if not is_backup:
        raise InputError(f"{path} is not a backup that Headstart wrote. Name another file.")
    with service.database.read() as connection:
        ours, holding = facts.get(connection, facts.INSTALLATION), projects.count(connection)
    if held and (not holding or ours != theirs):
        raise InputError(
            f"{path} holds {counted(held, 'project')}, and this Headstart "
            f"{'is another installation' if holding else 'has none'}. Check HEADSTART_DATA_DIR "
            "and DATABASE_URL, or name another file."
        )


@contextmanager
def _work_folder(path: Path) -> Iterator[Path]:
    """Makes a folder to build `path` in, after removing any that a killed backup left."""
    prefix = f".headstart-{crc32(os.fsencode(path.name)):08x}-"
    for left in path.parent.glob(f"{prefix}*"):
        shutil.rmtree(left)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=prefix) as folder:
        yield Path(folder)


def restore(
    service: Service, path: Path, *, replace: bool = False, progress: Progress = silent
) -> list[str]:
    """Loads a backup whole or not at all, and returns the names of the secrets that it brought.

    A secret that is already here stays, since it may have been rotated after the backup.
    """
    database, data_dir = service.database, service.environment.data_dir
    if upkeep.is_running(database):
        raise InputError("Stop `headstart serve` and every `headstart worker` first.")
    with database.read() as connection:
        present = [project.project_id for project in projects.every(connection)]
        logouts = facts.starting_with(connection, facts.LOGGED_OUT)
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
            restored = {f"{facts.RESTORED}{p.project_id}": "" for p in projects.every(target)}
            for name, value in (logouts | restored).items():
                facts.put(target, name, value)
            projects.sweep_all_now(target)
    if (data_dir / WEBHOOK_SECRET_FILE).exists():
        secrets.pop(PREVIOUS_SECRET_FILE, None)
    missing = [name for name in secrets if not (data_dir / Path(name).name).exists()]
    for name in missing:
        replace_secret(data_dir / Path(name).name, secrets[name])
    return missing


@contextmanager
def _opened(path: Path, scratch: Path) -> Iterator[tuple[Connection, dict[str, str]]]:
    """Opens a copy of the backup, since an older one has to be migrated."""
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
