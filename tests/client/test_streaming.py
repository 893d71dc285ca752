"""A file's answers, piece by piece, are those of the whole file."""

import csv
import datetime as dt
import gc
import io
import tracemalloc

import httpx
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

import qgp
from qgp import File, ServerWarning
from qgp.client import pieces, streaming
from qgp.core.data import silent
from qgp.tables import FileOptions, read_file
from qgp.tables.table import cells_of

FRAME = pd.read_csv(qgp.examples.path("growth")).assign(note='two\nlines, "é"')


@pytest.fixture(scope="module")
def client(server):
    with qgp.Client(server.url) as client:
        yield client


@pytest.fixture(scope="module")
def model(client):
    return client.fit(FRAME, target="height", features=["age", "sex"], method="qgp")


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_BYTES", 2000)
    monkeypatch.setattr(pieces, "_PIECE_CELLS", 250)
    monkeypatch.setattr(streaming, "PIECE_BYTES", 2000)


def written(path, title="", encoding="utf-8", frame=FRAME, **options):
    path.write_bytes((title + frame.to_csv(index=False, **options)).encode(encoding))
    return path


def replies_alive():
    return sum(type(each) is httpx.Response for each in gc.get_objects())


FILES = {
    "plain": lambda path: written(path, encoding="utf-8-sig", lineterminator="\r\n"),
    "titled": lambda path: written(path, "Children\n\n", sep=";", decimal=","),
    "told": lambda path: File(written(path, "a|b|c|d\n", "utf-16", sep="|"), "utf-16", header=2),
    "parquet": lambda path: FRAME.to_parquet(path) or path,
}


@pytest.mark.parametrize("kind", FILES)
def test_pieces_give_each_row_once_under_one_header(client, model, small_pieces, tmp_path, kind):
    shares = []
    file, report = FILES[kind](tmp_path / "rows"), lambda share, _: shares.append(share)
    chunks = list(client.stream_csv(model, file, tau=0.9, keep=["note"], progress=report))
    found = pd.read_csv(io.BytesIO(b"".join(chunks)))
    assert len(chunks) > 2
    assert found["note"].tolist() == FRAME["note"].tolist()
    assert np.allclose(found["q0.9"], client.quantiles(model, FRAME, 0.9))
    assert shares == sorted(shares)
    assert shares[-1] == 1


def test_a_bad_cell_in_a_later_piece_is_named_by_its_place_in_the_file(client, model, small_pieces, tmp_path):
    ages = FRAME["age"].astype(object).mask(FRAME.index.isin([90, 190]), "old")
    file = written(tmp_path / "rows.csv", "Children\n", frame=FRAME.assign(age=ages))
    with pytest.raises(qgp.InputError, match=r"'age', row 90 \(line 93\): 'old'"):
        client.quantiles_csv(model, file, 0.5)
    with pytest.warns(ServerWarning, match=r"for 2 rows .*row 90 \(line 93\).*row 190 \(line 193\)"):
        lines = client.quantiles_csv(model, file, 0.5, on_error="null").decode().splitlines()
    assert [at for at, row in enumerate(csv.reader(lines[1:])) if row == [""]] == [90, 190]


def test_pieces_halve_until_they_pass_a_limit_and_memory_does_not_grow_with_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_BYTES", 50_000)
    monkeypatch.setattr(streaming, "PIECE_BYTES", 50_000)

    def echo(body):
        if body.content.count(b"\n") > 300:
            raise qgp.LimitError("Too many rows.")
        return httpx.Response(200, content=body.content)

    def peak(rows):
        path = tmp_path / "rows.csv"
        path.write_text("id,text\n" + "".join(f"{row},{'x' * 100}\n" for row in range(rows)))
        tracemalloc.start()
        sent = sum(map(len, streaming.CsvStream(File(path, delimiter=","), {}, None, echo, silent)))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert sent == path.stat().st_size
        return most

    peak(1000)  # which imports the readers
    assert peak(20_000) < 1.5 * peak(2000)


def test_no_piece_waits_for_the_garbage_collector(client, model, small_pieces, tmp_path):
    gc.collect()
    gc.disable()
    try:
        before = replies_alive()
        assert len(list(client.stream_csv(model, written(tmp_path / "rows.csv"), tau=0.5))) > 2
        assert replies_alive() == before
    finally:
        gc.enable()


def test_the_new_answers_keep_their_rows_across_batches(client, model, monkeypatch):
    monkeypatch.setattr(qgp.client.batches, "_NUMBERS", 200)
    elapsed = client.quantiles(model, FRAME, 0.5)
    assert np.allclose(
        client.quantiles(model, FRAME, 0.5, elapsed=elapsed), client.quantiles(model, FRAME, 0.75)
    )
    assert np.allclose(client.summary(model, FRAME).mean, elapsed)
    why = client.explain(model, FRAME[:30], [0.5])
    assert np.allclose(why.base + why.contributions.sum(axis=2), elapsed[:30, None])
    with pytest.raises(qgp.InputError, match="elapsed has 198 values, but x has 100 rows"):
        client.intervals(model, FRAME[:100], elapsed=elapsed)
    with pytest.warns(ServerWarning, match="'old' is not a number") as caught:
        found = client.cdf(model, [[12, "boy"], ["old", "boy"]], [150, 150], on_error="null")
    assert np.isnan(found).tolist() == [False, True]
    assert len(caught[0].message.causes) == 1


def old_timestamps(path):
    days = [dt.datetime(2024, 1, 1), dt.datetime(9999, 12, 31)] * 3
    pyarrow.parquet.write_table(pa.table({"until": days}), path, use_deprecated_int96_timestamps=True)


@pytest.mark.parametrize(
    ("format", "write"),
    [
        ("parquet", old_timestamps),
        (
            "csv",
            lambda path: path.write_text("Price,Close,Low\nTicker,A,A\nDate,,\n" + "2024-01-02,2,1\n" * 6),
        ),
        (
            "csv",
            lambda path: path.write_text("Loads of the north depot\n\nload  time\n" + " 1.5    20\n" * 6),
        ),
    ],
)
def test_pieces_hold_the_cells_that_the_server_reads_in_the_whole_file(tmp_path, format, write):
    write(path := tmp_path / "rows")
    whole, parts = read_file(path, format), []
    for piece in pieces.pieces_of(path, File(path), 2):
        content, file = piece.as_file(File(path))
        parts.append(read_file(content, format, FileOptions(delimiter=file.delimiter, header=file.header)))
        if format == "csv":
            assert parts[-1].source.lines[0] + piece.lines_before == whole.source.lines[2 * len(parts) - 2]
    assert len(parts) == 3
    for name in whole.names:
        assert [cell for part in parts for cell in cells_of(part.column(name))] == cells_of(
            whole.column(name)
        )
