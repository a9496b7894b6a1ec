import json
import os
import subprocess
import sys

from headstart.cli import headstart
from headstart.environment import DEFAULT_PORT
from tests.support.build import box, task

TASKS = [task(n, [box(score=n / 400)], [box(n % 50)]) for n in range(1, 400)]


def test_help_imports_no_library_but_click_and_msgspec():
    script = """
import sys
before = set(sys.modules)
from headstart.cli import headstart
headstart(["--help"], standalone_mode=False)
print(*{name.partition(".")[0] for name in sys.modules.keys() - before}, file=sys.stderr)
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    loaded = set(done.stderr.split()) - sys.stdlib_module_names
    assert loaded - {"typing_extensions"} == {"headstart", "click", "msgspec"}


def test_serve_listens_where_links_point_by_default():
    port = next(option for option in headstart.commands["serve"].params if option.name == "port")
    assert port.default == DEFAULT_PORT


def test_an_argument_in_another_encoding_gets_one_line(deployment):
    (deployment.folder / "export.json").write_text("[]")
    latin = os.fsdecode("Käfer".encode("latin-1"))
    [line] = deployment.run("score", "export.json", "--class", latin, status=2).stderr.splitlines()
    assert "not valid Unicode" in line


def test_scoring_a_file_loads_no_database_and_no_client(tmp_path):
    (tmp_path / "export.json").write_text(json.dumps(TASKS))
    command = [sys.executable, "-X", "importtime", "-m", "headstart", "score", "export.json"]
    done = subprocess.run(command, capture_output=True, text=True, check=True, cwd=tmp_path)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "numpy" in loaded
    assert not loaded & {"sqlalchemy", "httpx", "flask", "shapely", "PIL", "hotcoco", "numpy.ma"}
