import numpy as np
import pandas as pd
import pytest

import qgp
from qgp import File, ServerWarning
from qgp.client import bodies
from tests.live import Server

GROWTH = qgp.examples.path("growth")
FRAME = pd.read_csv(GROWTH)
X = FRAME[["age", "sex"]]
TAU = [0.1, 0.5, 0.9]


@pytest.fixture(scope="module")
def client(server):
    with qgp.Client(server.url) as client:
        yield client


@pytest.fixture(scope="module")
def model(client):
    return client.fit(GROWTH, target="height", method="qgp")


@pytest.fixture(scope="module")
def expected(server, model):
    reply = server.client.post(f"/models/{model.id}/quantiles", json={"x": X.to_dict("list"), "tau": TAU})
    return np.array(reply.json()["quantiles"])


@pytest.mark.parametrize(
    "x",
    [
        FRAME[["sex", "height", "age"]],
        X.astype({"age": "Float64", "sex": "category"}),
        X.assign(extra=[object()] * len(X), ratio=np.inf),
        X.to_numpy(),
        X.to_dict("records"),
        {"age": X.age.to_numpy(), "sex": tuple(X.sex)},
        GROWTH,
        str(GROWTH),
    ],
    ids=["frame", "dtypes", "unused columns", "array", "records", "columns", "path", "text path"],
)
def test_every_kind_of_table_gives_the_servers_numbers(client, model, expected, x):
    assert np.allclose(client.quantiles(model, x, TAU), expected, rtol=1e-9)


def test_files_of_each_format_and_their_options(client, model, expected, tmp_path):
    FRAME.to_parquet(tmp_path / "rows.pq")
    FRAME.to_excel(tmp_path / "rows.xlsx", index=False)
    FRAME.to_csv(tmp_path / "rows.CSV", sep=";", decimal=",", encoding="utf-8-sig", index_label="[1] row")
    FRAME.to_csv(tmp_path / "rows.txt", sep="!", encoding="utf-16", index=False)
    files = [tmp_path / f"rows.{suffix}" for suffix in ("pq", "xlsx", "CSV")]
    for file in (*files, File(tmp_path / "rows.txt", encoding="utf-16", delimiter="!")):
        assert np.allclose(client.quantiles(model, file, TAU), expected)


@pytest.mark.parametrize("row", [FRAME.iloc[0, ::-1], X.iloc[0].to_dict()], ids=["frame's row", "record"])
def test_one_row_is_matched_by_its_labels(client, model, expected, row):
    assert np.allclose(client.quantiles(model, row, TAU), expected[:1])


def test_numbers_in_lists_are_not_sent_as_text_that_could_be_misread(client, monkeypatch):
    monkeypatch.setattr(bodies, "_JSON_CELLS", 0)
    y = [1.125, 1.375, 1.625, 1.875, 2.125, 2.375]
    fitted = client.fit({"load": ["1,5", "2,5", "3,5", "4,5", "5,5", "6,5"]}, y, method="qgp")
    assert client.quantiles(fitted, 3.5, 0.5) == pytest.approx([1.625], abs=0.1)


def test_a_flat_list_is_one_row_and_one_tau_gives_one_column(client, model, expected):
    assert client.quantiles(model, list(X.iloc[0]), 0.5) == pytest.approx(expected[:1, 1])
    assert client.cdf(model, list(X.iloc[0]), expected[0, 2]) == pytest.approx([0.9])


def test_the_answers_describe_one_distribution(client, model, expected):
    assert np.allclose(np.column_stack(client.intervals(model, X, 0.8)), expected)
    assert np.allclose(client.cdf(model, X, expected[:, 0]), 0.1)
    assert np.mean(client.samples(model, X, 50) <= expected[:, 2:]) == pytest.approx(0.9, abs=0.02)
    scores = client.evaluate(model, FRAME, tau=TAU, by="sex")
    assert np.allclose(scores.pinball, qgp.pinball_loss(FRAME[["height"]], expected, TAU).mean(axis=0))
    assert [(group.value, group.rows) for group in scores.groups] == [("boy", 96), ("girl", 102)]


@pytest.mark.parametrize("json_cells", [10**9, 0], ids=["json", "parquet"])
def test_a_frame_trains_the_same_model_however_it_travels(client, monkeypatch, tmp_path, json_cells):
    monkeypatch.setattr(bodies, "_JSON_CELLS", json_cells)
    frame = FRAME.assign(
        age=FRAME.age.mask(FRAME.index % 9 == 0),
        sex=FRAME.sex.mask(FRAME.index % 7 == 0),
        tall=FRAME.height > 170,
        seen=pd.date_range("2024-03-01", periods=len(FRAME), freq="7h", tz="Europe/Paris"),
    )
    frame.to_csv(tmp_path / "rows.csv", index=False)
    settings = {"method": "qgp", "hyperparameters": {"lengths": 2.0}}
    from_file = client.fit(tmp_path / "rows.csv", target="height", **settings)
    from_frame = client.fit(frame.drop(columns="height"), frame.height, **settings)
    assert from_frame.features == from_file.features
    assert np.allclose(client.quantiles(from_frame, frame, TAU), client.quantiles(from_file, frame, TAU))


def test_a_frames_categories_stay_categories_as_in_the_estimator(client):
    x = X.assign(sex=(X.sex == "boy").astype(int).astype("category"))
    model = client.fit(x.assign(y=FRAME.height.astype("category")), target="y", method="qgp")
    assert [feature.type for feature in model.features] == ["number", "category"]
    local = qgp.QuantileGP("qgp", quantiles=TAU).fit(x, FRAME.height)
    assert np.allclose(client.quantiles(model, x, TAU), local.predict(x), rtol=1e-4)
    assert client.fit(x, FRAME.height, method="qgp", categorical=[]).features[1].type == "number"


def test_progress_reaches_a_callback(client):
    seen = []
    client.fit(FRAME.age, FRAME.height, method="hqgp", progress=lambda fraction, stage: seen.append(fraction))
    assert seen == sorted(seen)
    assert seen[0] < seen[-1] == 1


def test_names_move_and_models_go(client):
    first, second = (client.fit(FRAME, target="height", method="qgp", name="client-names") for _ in range(2))
    assert [model.id for model in client.models(name="client-names")] == [second.id, first.id]
    assert client.promote(first, "client-names").names == ["client-names"]
    assert client.get("client-names").id == first.id
    client.delete(first)
    with pytest.raises(qgp.NotFoundError, match=first.id):
        client.get(first)


def test_warnings_point_at_the_callers_line(client, model):
    with pytest.warns(ServerWarning, match="age") as caught:
        client.quantiles(model, {"age": [10, 99], "sex": ["boy", "boy"]}, 0.5)
    (warning,) = caught
    assert (warning.message.code, warning.message.rows, warning.filename) == ("extrapolation", [1], __file__)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda client, model: client.quantiles(model, X, 95), "0.95"),
        (lambda client, model: client.quantiles(model, X[["age"]], 0.5), "'sex'"),
        (lambda client, model: client.quantiles(model, X.replace(12.0, np.inf), 0.5), "'age', row 1"),
        (lambda client, model: client.fit(X.replace(12.0, np.inf), FRAME.height), "'age', row 1"),
        (lambda client, model: client.fit(X, FRAME.height.replace(160.0, -np.inf)), "row 1"),
        (lambda client, model: client.cdf(model, X[:5], FRAME.height), "198 values"),
        (lambda client, model: client.fit(GROWTH, FRAME.height), "target"),
        (lambda client, model: client.fit(FRAME, "height"), "target='height'"),
        (lambda client, model: client.fit(GROWTH, target="height", features=[]), "features"),
        (lambda client, model: client.fit(FRAME, target="height", kernal="matern52"), "kernal"),
        (lambda client, model: client.fit(FRAME, target="height", lower=np.nan), "lower"),
        (lambda client, model: client.delete("../names"), "not a model"),
    ],
)
def test_errors_name_their_cause(client, model, call, cause):
    with pytest.raises(qgp.InputError, match=cause):
        call(client, model)


def test_a_job_that_never_starts_times_out_and_can_be_cancelled(tmp_path, monkeypatch):
    with Server(tmp_path, workers=0, api_keys="secret") as server:
        with qgp.Client(server.url) as keyless, pytest.raises(qgp.QgpError, match="QGP_API_KEY") as refusal:
            keyless.get("anything")
        assert refusal.value.code == "unauthorized"
        monkeypatch.setenv("QGP_URL", server.url)
        monkeypatch.setenv("QGP_API_KEY", "secret")
        with qgp.Client() as client:
            queued = client.fit(GROWTH, target="height", wait=False)
            with pytest.raises(TimeoutError, match="queued"):
                client.wait(queued, timeout=0.1)
            assert client.cancel(queued).status == "cancelled"
            with pytest.raises(qgp.ConflictError, match="cancelled"):
                client.wait(queued)


def test_a_failed_fit_raises_the_servers_cause(tmp_path):
    with (
        Server(tmp_path, max_job_seconds=0.001) as server,
        qgp.Client(server.url) as client,
        pytest.raises(qgp.FitError, match="QGP_MAX_JOB_SECONDS"),
    ):
        client.fit(qgp.examples.path("houses"), target="price", method="hqgp")
