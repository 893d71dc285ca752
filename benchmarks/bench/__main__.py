"""Compares `auto` with its peers. Prints Markdown, and writes it and a chart to --out.

Results are kept there too, so a run resumes where the last one stopped. A result is measured again
when its table or its model's version has changed. The report covers every kept result of the chosen
tables, whichever --models were run this time.
"""

import hashlib
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from threadpoolctl import threadpool_limits

import qgp
from benchmarks import command
from benchmarks.bench import report
from benchmarks.bench.peers import PEERS
from benchmarks.bench.results import Identity, Result, keep, measure, recall
from benchmarks.command import header, row
from benchmarks.datasets import Source, Table
from benchmarks.protocol import ours

MODELS = {"auto": ours("auto")} | {name: peer.train for name, peer in PEERS.items()}


def main(arguments: Sequence[str] | None = None) -> None:
    parser = command.parser("bench", __doc__)
    parser.add_argument("--again", action="store_true", help="measure even where a result is kept")
    options = parser.parse_args(arguments)
    source = Source(options.data)
    names = command.choose("--tables", options.tables, source.entries)
    models = command.choose("--models", options.models, MODELS)
    versions = {"auto": _source_version()} | {name: version(peer.package) for name, peer in PEERS.items()}

    print(header("Table", "Model", "Pinball", "90% coverage", "Rows that cross", "Fit, s", "Predict, s"))
    with threadpool_limits(1):
        results = {
            name: _run(source.load(name), models, versions, options.out / "results" / name, options.again)
            for name in names
        }
    compared = {name: scores for name, scores in results.items() if "auto" in scores and len(scores) > 1}
    lines = command.left_out(source.lacking)
    if compared:
        command.save(report.chart(compared), options.out / "bench.png")
        lines = [*report.page(compared, "bench.png"), *lines]
        (options.out / "bench.md").write_text("\n".join(lines), encoding="utf-8")
    else:
        lines.append("No table has results of both auto and a peer yet, so there is no report.")
    print("", *lines, sep="\n")


def _run(
    table: Table, models: list[str], versions: dict[str, str], folder: Path, again: bool
) -> dict[str, Result]:
    scores = {}
    for model, train in MODELS.items():
        if model in PEERS and not PEERS[model].takes(table):
            continue
        path, identity = folder / f"{model}.json", Identity.of(table, versions[model])
        result = recall(path, identity)
        if model in models and (result is None or again):
            keep(path, result := measure(train, table, identity))
        if result is not None:
            scores[model] = result
            quality = f"{result.pinball:.4f}", f"{result.coverage:.1%}", f"{result.crossing:.1%}"
            times = f"{result.fit_seconds:.2f}", f"{result.predict_seconds:.3f}"
            print(row(table.name, model, *quality, *times), flush=True)
    return scores


def _source_version() -> str:
    """A checksum of the code behind a fit, since that changes between releases."""
    root = Path(qgp.__file__).parent
    files = sorted(file for layer in ("core", "tables", "models") for file in (root / layer).rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


if __name__ == "__main__":
    main()
