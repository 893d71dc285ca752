"""Runs the paper's experiments. Prints Markdown, and writes it and the figures to --out."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks import command
from benchmarks.command import header, row
from benchmarks.datasets import Source, Table
from benchmarks.paper import figures, toys
from benchmarks.paper.experiments import MODELS, REAL_TABLES, REAL_TAU, Score, on_table, on_toy
from benchmarks.paper.published import PUBLISHED
from benchmarks.protocol import ONE_FOLD_ABOVE
from benchmarks.suites.entry import FOLDS
from qgp.core.data import Floats


def main(arguments: Sequence[str] | None = None) -> None:
    parser = command.parser("paper", __doc__)
    parser.add_argument("--seeds", type=int, default=20, help="draws of each toy; default: 20")
    options = parser.parse_args(arguments)
    if options.seeds < 1:
        parser.error("--seeds must be 1 or more")
    source = Source(options.data)
    names = command.choose("--tables", options.tables, [*toys.TOYS, *REAL_TABLES])
    models = command.choose("--models", options.models, MODELS)
    simulated = [toy for toy in toys.TOYS.values() if toy.name in names]
    real = [source.load(name) for name in names if name in REAL_TABLES and name in source.entries]
    lacking = [name for name in names if name in REAL_TABLES and name not in source.entries]

    options.out.mkdir(parents=True, exist_ok=True)
    with threadpool_limits(1), (options.out / "paper.md").open("w", encoding="utf-8") as page:
        for section in (
            _toy_section(simulated, models, options.seeds) if simulated else [],
            _real_section(real, models) if real else [],
            command.left_out(lacking),
            ["The paper's weather data cannot be identified, so that experiment is not repeated.", ""],
            _figures([toy.draw(0) for toy in simulated], real, models, options.out),
        ):
            for line in section:
                print(line, flush=True)
                print(line, file=page)


def _toy_section(simulated: list[toys.Toy], models: list[str], seeds: int) -> Iterator[str]:
    yield "### The toys\n"
    yield f"Mean absolute error against the true quantile, on an even grid of x, over {seeds} seeds."
    yield "toy1 has Gaussian noise and toy2 skewed noise. The paper's figures may be of a single draw.\n"
    yield _header(toys.TAU)
    mean = {}
    for toy in simulated:
        for model in models:
            score = on_toy(model, toy, seeds)
            mean[toy.name, model] = score.by_tau.mean()
            yield _line(toy.name, model, score)
    yield ""
    if ("toy1", "auto") in mean and ("toy1", "hqgp") in mean:
        ratio = mean["toy1", "auto"] / mean["toy1", "hqgp"]
        yield f"On toy1, `auto`'s mean error is {ratio:.2f} times `hqgp`'s; the target is at most 1.2.\n"
    if ("toy2", "auto") in mean:
        yield f"On toy2, `auto`'s mean error is {mean['toy2', 'auto']:.3f}; the target is under 0.2.\n"


def _real_section(tables: list[Table], models: list[str]) -> Iterator[str]:
    yield "### The real tables\n"
    yield f"Pinball loss in deviations of y, over {FOLDS} folds, or just one above {ONE_FOLD_ABOVE:,} rows."
    yield "The folds are not the paper's.\n"
    yield _header(REAL_TAU)
    for table in tables:
        for model in models:
            yield _line(table.name, model, on_table(model, table))
    yield ""


def _header(tau: Floats) -> str:
    levels = " / ".join(f"{level:g}" for level in tau)
    return header("Table", "Method", f"τ = {levels}", "Mean", "The paper's", "Rows that cross")


def _line(table: str, model: str, score: Score | None) -> str:
    published = " / ".join(f"{value:.3f}" for value in PUBLISHED.get((table, model), ()))
    if score is None:
        return row(table, model, "not run: too many rows", "", published, "")
    measured = " / ".join(f"{value:.3f}" for value in score.by_tau)
    return row(table, model, measured, f"{score.by_tau.mean():.3f}", published, f"{score.crossing:.1%}")


def _figures(draws: list[Table], real: list[Table], models: list[str], out: Path) -> Iterator[str]:
    curves = [table for table in real if table.x.shape[1] == 1]
    for name, caption, draw, tables, shown in (
        ("toys", "The toys and their true quantiles", figures.against_truth, draws, "qsvm hqgp auto"),
        ("fits", "Fits to the real tables of one feature", figures.real_fits, curves, "qgp hqgp auto"),
        ("crossing", "Where the nine deciles cross", figures.crossings, curves[:1], "qsvm hqgp auto"),
    ):
        columns = [model for model in shown.split() if model in models]
        if tables and columns:
            command.save(draw(tables, columns), out / f"paper-{name}.png")
            yield f"![{caption}](paper-{name}.png)\n"


if __name__ == "__main__":
    main()
