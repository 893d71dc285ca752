"""Whatever is sent, the reply is a clear refusal or a sound answer."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qgp.api.schemas.fields import FileFields, TrainFields
from tests.api.checks import CSV, LINE, refused
from tests.live import Server

ROUTES = ["quantiles", "intervals", "cdf", "samples", "evaluate"]
NAMES = ["size", "city", "new", "price"]

numbers = st.floats(allow_nan=False, allow_infinity=False) | st.integers(-200, 200)
texts = st.text(max_size=6) | st.sampled_from(["Oslo", "1,5", "nan", "1e999", "2024-02-30", "=1", *NAMES])
cells = st.none() | st.booleans() | st.floats() | st.integers() | texts
values = st.recursive(
    cells,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(texts, inner, max_size=4),
    max_leaves=10,
)
rows = st.fixed_dictionaries(
    {
        "size": st.none() | numbers,
        "city": st.sampled_from(["Oslo", "Rome", "Lima", None]),
        "new": st.booleans(),
    }
)
levels = st.floats(0, 1, exclude_min=True, exclude_max=True)


def sound(reply):
    """The reply's JSON if it is a success, having checked that it is that or a caller's fault."""

    def reject(constant):
        raise AssertionError(f"{constant} in {reply.text}")

    assert reply.status_code < 500, reply.text
    if reply.is_error:
        refused(reply, reply.status_code)
        return None
    return json.loads(reply.text, parse_constant=reject)


def post(client, path, document):
    """With the standard library's JSON, which writes NaN and Infinity as careless clients do."""
    return sound(
        client.post(path, content=json.dumps(document), headers={"Content-Type": "application/json"})
    )


@pytest.fixture(scope="module")
def queue(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("queue"), workers=0) as server:
        yield server.client


@given(st.lists(rows, min_size=1, max_size=5), st.lists(levels, min_size=1, max_size=8))
def test_any_rows_get_finite_ordered_quantiles(client, shop, x, tau):
    quantiles = np.array(post(client, f"{shop}/quantiles", {"x": x, "tau": tau})["quantiles"], float)
    assert np.isfinite(quantiles).all()
    assert (np.diff(quantiles[:, np.argsort(tau)]) >= 0).all()


@given(rows, numbers, levels)
def test_any_row_gets_finite_answers_from_the_other_routes(client, shop, row, y, level):
    def ask(route, **fields):
        return post(client, f"{shop}/{route}", {"x": [row], **fields})

    interval = ask("intervals", level=level)
    assert interval["lower"][0] <= interval["median"][0] <= interval["upper"][0]
    assert np.isfinite(np.array(ask("samples", count=3)["samples"], float)).all()
    if centile := ask("cdf", y=[y]):
        assert 0 <= centile["cdf"][0] <= 1
    if scores := ask("evaluate", y=[y]):
        assert min(scores["crps"], *scores["pinball"]) >= 0


@settings(max_examples=400)
@given(st.data())
def test_no_value_in_any_field_of_a_question_is_a_server_error(client, shop, data):
    valid = {
        "quantiles": {"tau": 0.5, "keep": None},
        "intervals": {"level": 0.5},
        "cdf": {"y": [1], "target": None},
        "samples": {"count": 1, "seed": 0},
        "evaluate": {"y": [1], "tau": None, "by": None},
    }
    route = data.draw(st.sampled_from(ROUTES))
    question = {"x": [[60, "Oslo", True]], **valid[route]}
    post(
        client, f"{shop}/{route}", question | {data.draw(st.sampled_from(list(question))): data.draw(values)}
    )


@settings(max_examples=300)
@given(st.sampled_from(list(TrainFields.model_fields)), values | st.lists(cells, min_size=12, max_size=12))
def test_no_value_in_any_field_of_training_is_a_server_error(queue, field, value):
    if model := post(queue, "/models", LINE | {field: value}):
        assert sound(queue.get(f"/models/{model['id']}"))["status"] == "queued"


@settings(max_examples=200)
@given(
    st.sampled_from(
        [b"", b"PAR1", b"PK\x03\x04", b"{", b"size,city,new\n", b"size;city;new\n60;Oslo;true\n"]
    ),
    st.binary(max_size=30) | st.text('0123456789.,;"\n\r\t aé', max_size=30).map(str.encode),
    st.sampled_from([{}, CSV]),
    st.dictionaries(st.sampled_from(list(FileFields.model_fields)), texts, max_size=1),
)
def test_no_bytes_are_a_server_error(client, shop, start, rest, headers, options):
    sound(client.post(f"{shop}/intervals", content=start + rest, headers=headers, params=options))


@given(
    st.sampled_from(["Content-Type", "Accept", "Origin", "X-Request-ID", "Idempotency-Key"]),
    st.sampled_from(["", "text/csv; charset=", "text/csv;charset*=", "text/csv;q="]),
    st.text(st.characters(min_codepoint=33, max_codepoint=255, exclude_characters="\x7f"), max_size=12),
)
def test_no_header_is_a_server_error(queue, name, start, rest):
    headers = {name: (start + rest).encode("latin-1")}
    sound(queue.post("/models?target=b", content="a,b\n1,2\n", headers=headers))
