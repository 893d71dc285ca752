"""Compares `auto` with its peers. Prints Markdown, and writes a page for each suite to --out.

Results are kept there too, so a run resumes where the last one stopped. A result is measured again
when its table or its model's version has changed. The report covers every kept result of the chosen
tables, whichever --models were run this time.
"""

from collections.abc import Sequence
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks import command
from benchmarks.accuracy.bench import report
from benchmarks.accuracy.bench.models import MODELS
from benchmarks.accuracy.bench.results import Identity, Result, Results, keep, measure, recall
from benchmarks.command import header, row
from benchmarks.datasets import SUITES, Source, Table


def main(arguments: Sequence[str] | None = None) -> None:
    parser = command.parser("accuracy.bench", __doc__)
    unsealed = ",".join(suite for suite in SUITES if suite != "sealed")
    parser.add_argument("--suites", metavar="A,B", help=f"default: {unsealed}; or with --data, none")
    parser.add_argument("--again", action="store_true", help="measure even where a result is kept")
    options = parser.parse_args(arguments)
    sources = {"data": Source(options.data)} if options.data else {}
    if options.suites or not options.data:
        suites = command.choose("--suites", options.suites or unsealed, SUITES)
        sources |= {suite: Source(suite=suite) for suite in suites}
    available = {name: None for source in sources.values() for name in source.entries}
    names = command.choose("--tables", options.tables, available)
    models = command.choose("--models", options.models, MODELS)

    for suite, source in sources.items():
        tables = [source.load(name) for name in source.entries if name in names]
        if not tables:
            continue
        print(f"## {suite}\n")
        print(header("Table", "Model", "Pinball", "90% coverage", "Rows that cross", "Fit, s", "Predict, s"))
        with threadpool_limits(1):
            results = {table.name: _run(table, models, options.out, options.again) for table in tables}
        notes = command.left_out(source.lacking) + _not_installed(tables, results)
        print("", *_report(results, notes, options.out / suite), sep="\n")


def _run(table: Table, wanted: list[str], out: Path, again: bool) -> dict[str, Result]:
    scores = {}
    for name, model in MODELS.items():
        if not model.takes(table):
            continue
        path, identity = out / "results" / table.name / f"{name}.json", Identity.of(table, model.version)
        result = recall(path, identity)
        if name in wanted and model.version and (result is None or again):
            keep(path, result := measure(model.train(table.design), table, identity))
        if result is not None:
            scores[name] = result
            quality = f"{result.pinball:.4f}", f"{result.coverage:.1%}", f"{result.crossing:.1%}"
            times = f"{result.fit_seconds:.2f}", f"{result.predict_seconds:.3f}"
            print(row(table.name, name, *quality, *times), flush=True)
    return scores


def _not_installed(tables: list[Table], results: Results) -> list[str]:
    """The paragraph, if any, that names the peers whose absence flatters the others."""
    names = [
        name
        for name, model in MODELS.items()
        if not model.version
        and any(model.takes(table) and name not in results[table.name] for table in tables)
    ]
    return [f"Not installed, so not compared: {', '.join(names)}.", ""] if names else []


def _report(results: Results, notes: list[str], stem: Path) -> list[str]:
    compared = {name: scores for name, scores in results.items() if set(scores) - {"auto"}}
    if not compared:
        return [*notes, "No table has a peer's result yet, so there is no report."]
    chart = None
    if report.can_chart(compared):
        command.save(report.chart(compared), chart := stem.with_suffix(".png"))
    lines = [*report.page(compared, chart.name if chart else None), *notes]
    stem.with_suffix(".md").write_text("\n".join(lines), encoding="utf-8")
    return lines


if __name__ == "__main__":
    main()
