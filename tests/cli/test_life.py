"""The loop on the command line, and through the client."""

import json
import subprocess
import sys

import numpy as np
import pytest

import qgp
from tests.live import PATIENCE, environment
from tests.models.living import line


def test_the_whole_loop_on_the_command_line(server, tmp_path):
    def run(command, stdin="", status=0):
        arguments, env = [sys.executable, "-m", "qgp", *command.split()], environment(url=server.url)
        done = subprocess.run(
            arguments, input=stdin, env=env, cwd=tmp_path, capture_output=True, text=True, timeout=PATIENCE
        )
        assert done.returncode == status, done.stderr
        return done

    staged = server.train(x=line(200, 0).to_dict("list"), target="y")["id"]
    run(f"export {staged} -o model.qgp")
    parent = json.loads(run("import model.qgp --name cli-loop --json").stdout)["id"]
    line(200, 1, shift=3).to_csv(tmp_path / "later.csv", sep=";", decimal=",", index=False)
    for _ in range(2):
        assert "now has 200 outcomes" in run("record cli-loop later.csv --key monday").stdout
    again = json.loads(run("record cli-loop later.csv --json").stdout)
    assert again["repeated"] == 200
    run(f"unrecord cli-loop {again['batch']}")
    assert len(run("outcomes cli-loop").stdout.splitlines()) == 2
    assert len(run("outcomes cli-loop --rows").stdout.splitlines()) == 201
    report = run("monitor cli-loop --check", status=3).stdout
    assert report.startswith("drifted: 200 outcomes")
    assert "higher than predicted" in report

    updated = run("update cli-loop --name cli-loop")
    assert f"{parent}, with 200 new rows" in updated.stdout
    assert updated.stderr.count("tuned afresh") == 1
    unnamed = run("update cli-loop - --json", stdin=line(10, 2, shift=3).to_csv(index=False))
    assert json.loads(unnamed.stdout)["rows"] == 410
    assert "cli-loop still points to the old model" in unnamed.stderr


@pytest.mark.filterwarnings("ignore::qgp.ServerWarning")
def test_the_client_takes_arrays_and_frames(server, tmp_path):
    rng = np.random.default_rng(0)
    x = rng.random((100, 2))
    y = x[:, 0] + rng.normal(size=100)
    with qgp.Client(server.url) as client:
        model = client.fit(x[:60], y[:60], method="qgp", name="client-loop")
        assert client.record(model, x[60:99], y[60:99]).rows == 39
        assert client.record(model, x[99], [y[99]]).total_rows == 40
        assert client.monitor(model).coverage == pytest.approx(
            client.evaluate(model, x[60:], y[60:]).coverage
        )
        children = client.update(model, x[60:], y[60:]), client.update(model, name="client-loop")
        offline = qgp.load(client.export("client-loop", tmp_path / "model.qgp"))
        for child in children:
            np.testing.assert_allclose(client.quantiles(child, x, 0.9), offline.predict(x, 0.9), rtol=1e-6)
        assert [each.id for each in client.name_history("client-loop")] == [children[1].id, model.id]

        named = client.fit(line(60, 0), target="y", method="qgp")
        assert client.update(named, line(10, 1)).rows == 70
        assert client.record(named, line(10, 1)[["x"]], line(10, 1).y).rows == 10
