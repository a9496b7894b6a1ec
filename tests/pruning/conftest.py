import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest
from click.testing import CliRunner

from headstart.cli.prune import prune as command
from tests.support.footage import Belt, Look, Truth, generate

Prune = Callable[..., dict[str, Any]]


@pytest.fixture(scope="session")
def belt(tmp_path_factory: pytest.TempPathFactory) -> tuple[Path, list[Truth]]:
    """Shared between tests, which must not change it."""
    folder = tmp_path_factory.mktemp("footage") / "belt"
    return folder, generate(folder, 240, 10, Look(width=320, height=180), seed=3)


@pytest.fixture
def prune(tmp_path: Path) -> Prune:
    """Runs the command with --json. `frames` comes back keyed by path, and `kept` is added."""

    def run(*arguments: object) -> dict[str, Any]:
        result = CliRunner().invoke(
            command,
            [*map(str, arguments), "--json"],
            env={"HEADSTART_DATA_DIR": str(tmp_path / "data")},
            catch_exceptions=False,
        )
        assert result.exit_code == 0, result.output
        manifest: dict[str, Any] = json.loads(result.stdout)
        frames = manifest["frames"] = {frame["path"]: frame for frame in manifest["frames"]}
        manifest["kept"] = [path for path, frame in frames.items() if frame["keep"]]
        for frame in frames.values():
            assert frame["reasons"]
            if frame["stand_in"] or "near_duplicate" in frame["reasons"]:
                assert frames[frame["stand_in"]]["keep"]
                assert not frames[frame["stand_in"]]["held_out"]
        return manifest

    return run


@pytest.fixture
def still(tmp_path: Path) -> Path:
    """Two cameras with twelve frames each, in which nothing changes."""
    camera = Belt(Look(width=160, height=120), seed=1)
    for folder in ("cam1", "cam2"):
        for frame in range(12):
            camera.save(camera.scene(), tmp_path / "still" / folder / f"frame_{frame}.jpg")
    return tmp_path / "still"
