"""Every `sh` and `python` block of the manual runs, a page at a time, in an empty folder.

A block opened with "```sh fails" must exit with an error. One opened with "```sh no-run" cannot run here.
The pages' port 8000 stands for a running server, and 8080 for a free port on which a block may start its own.
"""

import os
import re
import subprocess
import sys
import warnings
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

import qgp
from tests.live import PATIENCE, Server, free_port

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
SHOWN_ONLY = {"text", "json", "yaml", "http", "csv", "math"}
END_JOBS = "trap 'for job in $(jobs -p); do kill $job || true; done; wait' EXIT"


def name(page):
    return page.relative_to(ROOT).as_posix()


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def snippets(page):
    """The line, language, marks and code of each block that runs."""
    found = []
    for block in (token for token in tokens(page) if token.type == "fence"):
        line, (language, *marks) = block.map[0] + 1, block.info.split() or ["unmarked"]
        assert language in {"sh", "python", *SHOWN_ONLY}, f"{name(page)}:{line} is a block of {language}"
        assert set(marks) <= {"fails", "no-run"}, f"{name(page)}:{line} has an unknown mark"
        if language not in SHOWN_ONLY and "no-run" not in marks:
            found.append((line, language, marks, block.content))
    return found


def run_shell(code):
    """Run a block in bash, with the variables that earlier blocks left. Its background jobs end with it."""
    script = f"source .variables\n{END_JOBS}\nset -aeuo pipefail\n{code}\nexport -p > .variables"
    return subprocess.run(
        ["bash", "-c", script], stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=PATIENCE
    )


@pytest.fixture(scope="module")
def own_server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("manual")) as server:
        yield server


@pytest.fixture
def address(own_server, tmp_path, monkeypatch):
    """The address of a server with no models, with everything set as in a user's shell beside it."""
    with qgp.Client(own_server.url) as client:
        for model in list(client.models()):
            client.delete(model)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("QGP_URL", own_server.url)
    monkeypatch.setenv("CURL_HOME", str(tmp_path))
    Path(".curlrc").write_text("fail-with-body\nshow-error\nsilent\n")
    Path(".variables").touch()
    return f"127.0.0.1:{own_server.port}"


@pytest.mark.parametrize("page", [page for page in PAGES if snippets(page)], ids=name)
def test_snippets_run(page, address):
    names = {}
    for line, language, marks, written in snippets(page):
        code = re.sub(r"(localhost|127\.0\.0\.1):8000", address, written)
        code = re.sub(r"(?<=--port )8080|(?<=127\.0\.0\.1:)8080", str(free_port()), code)
        if language == "python":
            with warnings.catch_warnings(action="ignore", category=qgp.QgpWarning):
                exec(compile("\n" * line + code, page, "exec"), names)
        else:
            result = run_shell(code)
            failure = f"{name(page)}:{line}\n{code}\n{result.stdout[-2000:]}\n{result.stderr[-2000:]}"
            assert bool(result.returncode) == ("fails" in marks), failure


def anchors(page):
    parsed = tokens(page)
    titles = [parsed[at + 1].content for at, token in enumerate(parsed) if token.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    inline = [child for token in tokens(page) for child in token.children or ()]
    targets = [child.attrs.get("href") or child.attrs.get("src") for child in inline]
    return [target for target in targets if target and ":" not in target]


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    for link in links(page):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_links_to_every_page():
    assert set(map(name, PAGES[1:])) <= {link.partition("#")[0] for link in links(PAGES[0])}
