"""The package as a user installs it: in an environment of its own, away from the checkout."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.live import Server

ROOT = Path(__file__).parents[1]


def run(*command):
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """Its `bin` folder. It gets only what the package declares, so a missing dependency shows."""
    folder = tmp_path_factory.mktemp("environment")
    run(sys.executable, "-m", "venv", folder)
    yield folder / "bin"
    shutil.rmtree(folder)


@pytest.fixture
def source(tmp_path):
    """A copy of what a build reads, uncommitted changes included."""
    copy = tmp_path / "source"
    shutil.copytree(ROOT / "service", copy / "service", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, copy)
    return copy


def wheel(source, environment):
    run(environment / "pip", "wheel", "--no-deps", "--wheel-dir", source.parent, source)
    return next(source.parent.glob("*.whl"))


def git_url(source, environment):
    if not shutil.which("git"):
        pytest.skip("needs git")
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--no-verify", "-m", "Test"]):
        run(*git, *arguments)
    return f"git+{source.as_uri()}"


class InstalledServer(Server):
    def __init__(self, folder, environment):
        # `Server` runs its prefix and then `python -m qgp serve ...`; this puts `qgp` for the first three.
        script = ["sh", "-c", 'shift 3; exec "$0" "$@"', str(environment / "qgp")]
        super().__init__(folder, env={"PYTHONPATH": ""}, prefix=script)


@pytest.mark.parametrize("package", [wheel, git_url])
def test_the_installed_server_trains_and_answers(tmp_path, environment, source, package):
    pip, requirement = environment / "pip", package(source, environment)
    run(pip, "uninstall", "--yes", "qgp")
    run(pip, "install", "--no-compile", "--constraint", ROOT / "constraints.txt", requirement)
    shutil.rmtree(source)

    with InstalledServer(tmp_path / "empty", environment) as server:
        table = tmp_path / "motorcycle.csv"
        table.write_bytes(server.client.get("/examples/motorcycle.csv").raise_for_status().content)
        model = server.train(table, target="accel")["id"]
        reply = server.client.get(f"/models/{model}/quantiles?x=20&tau=0.1&tau=0.9")
        [[low, high]] = reply.json()["quantiles"]
        assert -200 < low < high < 0
        for path in ("/", "/docs", "/metrics", f"/models/{model}/plot"):
            assert server.client.get(path).status_code == 200
