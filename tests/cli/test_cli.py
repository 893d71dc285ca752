import csv
import json
import os
import pty
import select
import signal
import subprocess
import sys
from importlib.metadata import version
from xml.etree import ElementTree

import numpy as np
import pytest

from qgp import examples
from tests.live import PATIENCE, Server, environment, free_port, until

GROWTH = examples.path("growth")
QGP = [sys.executable, "-m", "qgp"]


@pytest.fixture
def qgp(server, tmp_path):
    def run(*arguments, stdin="", **settings):
        env = environment(**{"url": server.url} | settings)
        command = [*QGP, *map(str, arguments)]
        return subprocess.run(
            command, input=stdin, env=env, cwd=tmp_path, capture_output=True, text=True, timeout=PATIENCE
        )

    return run


@pytest.fixture(scope="module")
def model(server):
    return server.train(GROWTH, target="height", method="qgp", name="cli-growth")


def test_version(qgp):
    assert qgp("--version").stdout == f"qgp {version('qgp')}\n"


def test_fit_passes_its_options_and_summarises(qgp, server):
    options = "--target height --name cli-fit --method qgp --feature age --upper 180"
    result = qgp("fit", GROWTH, *options.split())
    fitted = server.client.get("/models/cli-fit").json()
    assert result.returncode == 0
    assert f"cli-fit ({fitted['id']})" in result.stdout
    assert "age 100%" in result.stdout
    assert f"{np.mean(fitted['diagnostics']['pinball']):.4g} on rows left out" in result.stdout
    assert server.client.get("/models/cli-fit/quantiles?x=17&tau=0.99").json()["quantiles"] == [[180]]


def test_fit_on_a_terminal_shows_progress_and_an_interrupt_says_how_to_cancel(tmp_path):
    screen, terminal = pty.openpty()
    with Server(tmp_path, workers=0, api_keys="secret") as server, open(screen, "rb", 0) as shown:
        env = environment(api_key="secret") | {"TERM": "xterm"}
        command = [*QGP, "fit", GROWTH, "--target", "height", "--url", server.url]
        seen = bytearray()

        def shows(text):
            while select.select([shown], [], [], 0)[0]:
                seen.extend(shown.read(4096))
            return text.encode() in seen

        # A shell's background job ignores Ctrl-C, and its children would too, unless it has a handler.
        before = signal.signal(signal.SIGINT, signal.default_int_handler)
        process = subprocess.Popen(command, env=env, stderr=terminal)
        signal.signal(signal.SIGINT, before)
        try:
            until(lambda: shows("queued"))
            process.send_signal(signal.SIGINT)
            (queued,) = server.client.get("/models").json()["models"]
            until(lambda: shows(f"qgp cancel {queued['id']}"))
            assert process.wait(PATIENCE) == 130
        finally:
            process.kill()
            process.wait()
            os.close(terminal)
        assert b"0%" in seen
        subprocess.run([*QGP, "--url", server.url, "cancel", queued["id"]], env=env, check=True)
        assert server.wait(queued["id"])["status"] == "cancelled"


def test_predict_writes_only_csv_to_standard_output(qgp, server, model):
    rows = "id;sex;age\na;boy;9,5\nb;girl;99\n"
    result = qgp("predict", "cli-growth", "-", "--tau", 0.9, "--tau", 0.1, "--keep", "id", stdin=rows)
    header, *lines = csv.reader(result.stdout.splitlines())
    request = {"x": [[9.5, "boy"], [99, "girl"]], "tau": [0.9, 0.1]}
    expected = server.client.post(f"/models/{model['id']}/quantiles", json=request).json()["quantiles"]
    assert header == ["id", "q0.9", "q0.1"]
    assert [line[0] for line in lines] == ["a", "b"]
    assert np.allclose(np.array(lines)[:, 1:].astype(float), expected)
    assert result.stderr.startswith("qgp: warning: ")
    assert result.returncode == 0


def test_evaluate_knows_the_target(qgp, model):
    scores = json.loads(qgp("evaluate", "cli-growth", GROWTH, "--tau", 0.9, "--json").stdout)
    words = qgp("evaluate", "cli-growth", GROWTH, "--tau", 0.9, "--by", "sex").stdout.split()
    assert scores["coverage"] == pytest.approx([0.9], abs=0.05)
    assert {"198", f"{scores['coverage'][0]:.3f}", "boy", "girl"} <= set(words)


@pytest.mark.parametrize("option", ["--increasing", "--decreasing", "--exposure"])
def test_what_the_user_knows_reaches_the_model(qgp, option):
    model = json.loads(qgp("fit", GROWTH, "--target", "height", option, "age", "--json").stdout)
    assert model["options"][option[2:]] in ("age", ["age"])
    assert ("order" in model["diagnostics"]) == (option != "--exposure")
    codes = [each["code"] for each in model["warnings"]]
    assert ("order_contradicted" in codes) == (option == "--decreasing")
    assert "<svg" in qgp("plot", model["id"]).stdout


def test_plot_writes_svg(qgp, model, tmp_path):
    qgp("plot", "cli-growth", "--feature", "sex", "-o", "fan.svg")
    assert "girl" in ElementTree.parse(tmp_path / "fan.svg").getroot().itertext()
    assert qgp("plot", "cli-growth", "--feature", "sex").stdout == (tmp_path / "fan.svg").read_text()


def test_promote_list_and_delete(qgp, server):
    target = "[red]\x1b[2Jy"
    made = server.train(x={"x": [1, 2, 3, 4, 5], target: [2, 1, 4, 3, 5]}, target=target, method="qgp")["id"]
    assert qgp("promote", made, "cli-live").returncode == 0
    (line,) = [line for line in qgp("models").stdout.splitlines() if made in line]
    assert line.split()[:3] == [made, "cli-live", "ready"]
    assert line.endswith("[red] [2Jy")
    by_name = qgp("delete", "cli-live")
    assert by_name.returncode == 1
    assert f"{made} (ready)" in by_name.stderr
    assert qgp("delete", made).returncode == 0
    assert server.client.get(f"/models/{made}").status_code == 404


@pytest.mark.parametrize(
    ("arguments", "settings", "cause"),
    [
        (["fit", GROWTH], {}, "--target"),
        (["fit", GROWTH, "--target", "hight"], {}, "'hight'"),
        (["fit", "absent.csv", "--target", "y"], {}, "absent.csv: No such file"),
        (["predict", "cli-growth", GROWTH, "--tau", "95"], {}, "0.95"),
        (["predict", "cli-growth", GROWTH, "--tau", "high"], {}, "--tau"),
        (["predict", "nothing", GROWTH], {}, "nothing"),
        (["delete", "nothing"], {}, "No model has the id or name 'nothing'"),
        (["plot", "cli-growth", "-o", "fan.png"], {}, "fan.svg"),
        (["models"], {"url": f"http://127.0.0.1:{free_port()}"}, "`qgp serve`"),
        (["serve"], {"workers": "many"}, "QGP_WORKERS"),
        (["worker"], {"log_level": "loud"}, "QGP_LOG_LEVEL"),
        (["train"], {}, "train"),
    ],
)
def test_an_error_is_one_line(qgp, model, arguments, settings, cause):
    result = qgp(*arguments, **settings)
    (line,) = result.stderr.splitlines()
    assert cause in line
    assert result.returncode
    assert not result.stdout


@pytest.mark.slow
def test_the_reading_options_and_a_column_with_no_name_reach_the_server(qgp, model):
    log = "site north\nage  sex  height\n9  girl  133\n12  boy  -200\n15  boy  170\n"
    options = ["--header", "2", "--delimiter", "space", "--missing", "-200", "--missing", "tbd", "--json"]
    assert json.loads(qgp("evaluate", model["id"], "-", *options, stdin=log).stdout)["rows"] == 2
    kept = qgp("predict", model["id"], "-", "--keep", "", stdin=",age,sex\nid7,9,girl\n").stdout
    assert kept.splitlines()[1].startswith("id7,")


@pytest.mark.slow
def test_a_history_leads_to_a_forecast_and_its_totals(qgp):
    history = "day,shop,item,sold\n" + "".join(
        f"{day},{shop},=tea,{day * 7 % 5}\n" for day in range(30) for shop in (1, 2)
    )
    options = "--target sold --name cli-sales --time day --group shop --group item --horizon 4"
    summary = qgp("fit", "-", *options.split(), stdin=history).stdout
    assert "on later rows, steps 1 to 4 ahead" in summary
    assert "shop, item" in summary
    forecast = qgp(*["forecast", "cli-sales", "--steps", 2, "--tau", 0.9, "--group", 2, "--group", "=tea"])
    header, *rows = csv.reader(forecast.stdout.splitlines())
    assert header == ["day", "shop", "item", "q0.9"]
    assert [row[:3] for row in rows] == [["30", "2", "'=tea"], ["31", "2", "'=tea"]]
    totals = qgp("totals", "cli-sales", "-", "--tau", 0.5, "--by", "shop", stdin=history).stdout.split()
    assert [line.split(",")[0] for line in totals] == ["shop", "1", "2"]
    assert float(totals[1].split(",")[1]) == pytest.approx(60, abs=6)

    assert "for the last season's value" in summary
    assert "the 90% range of a sum held" in summary
    qgp("record", "cli-sales", "-", stdin="day,shop,item,sold\n30,2,=tea,0\n")
    planned = qgp("forecast", "cli-sales", "--steps", 1, "--plan", "/dev/stdin", stdin="shop,item\n2,=tea\n")
    assert planned.stdout.split()[1].startswith("31,2,'=tea,")
    header, *rows = csv.reader(qgp("backtest", "cli-sales", "--tau", 0.5).stdout.splitlines())
    assert header == ["day", "shop", "item", "origin", "y", "q0.5"]
    assert {float(row[4]) - int(row[0]) * 7 % 5 for row in rows} == {0}


@pytest.mark.slow
def test_unfinished_durations_from_the_fit_to_the_reasons(qgp):
    hours = np.random.default_rng(0).exponential(10, 60).round(2)
    rows = [f"2024-0{1 + row % 2}-01,{min(each, 20)},{each <= 20}\n" for row, each in enumerate(hours)]
    table = "opened,hours,closed\n" + "".join(rows)
    fitted = qgp("fit", "-", "--target", "hours", "--event", "closed", "--name", "cli-open", stdin=table)
    assert "losses count y up to 20" in fitted.stdout
    scores = qgp("evaluate", "cli-open", "-", "--by", "opened", "--period", "month", stdin=table).stdout
    assert {"2024-01", "2024-02"} <= set(scores.split())

    asked = "opened,hours\n2024-01-01,15\nsoon,1\n"
    assert "--on-error null" in qgp("summary", "cli-open", "-", stdin=asked).stderr
    options = "cli-open", "-", "--tau", 0.1, "--on-error", "null"
    _, first, bad = qgp("predict", *options, "--elapsed", "hours", stdin=asked).stdout.split()
    assert (float(first) > 15, bad) == (True, '""')
    assert qgp("explain", *options, stdin=asked).stdout.split()[0] == "q0.1,q0.1_base,q0.1:opened"
