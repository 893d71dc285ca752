"""A tiny `make paper`, and our losses beside the published ones."""

import pytest
from matplotlib.image import imread

from benchmarks.datasets import Source
from benchmarks.paper import __main__ as paper
from benchmarks.paper.experiments import MODELS, on_table


def lines_of(page, table):
    """The cells of each Markdown row about a table, by the row's second cell."""
    rows = [line[2:-2].split(" | ") for line in page.splitlines() if line.startswith(f"| {table} |")]
    return {cells[1]: cells[2:] for cells in rows}


def test_paper_scores_every_method_and_draws_the_figures(tmp_path, capsys):
    paper.main(["--out", str(tmp_path), "--seeds", "1", "--tables", "toy1,motorcycle,california"])
    page = (tmp_path / "paper.md").read_text(encoding="utf-8")
    assert page == capsys.readouterr().out
    toy, real = lines_of(page, "toy1"), lines_of(page, "motorcycle")
    assert list(toy) == list(real) == list(MODELS)
    assert real["hqgp"][2:] == ["0.079 / 0.187 / 0.070", "0.0%"]
    assert float(real["hqgp"][1]) < float(real["linear"][1]) / 1.5
    assert "(`DATA=DIR`): california." in page
    assert "weather data cannot be identified" in page
    for name in "toys", "fits", "crossing":
        assert imread(tmp_path / f"paper-{name}.png").shape[1] > 1000


@pytest.mark.parametrize(
    ("name", "limits"),
    [
        ("antigen", {"qgp": (0.137, 0.283, 0.141)}),
        ("motorcycle", {"qgp": (0.117, 0.204, 0.099), "hqgp": (0.098, 0.208, 0.086)}),
        ("bmd", {"qgp": (0.149, 0.355, 0.198), "hqgp": (0.140, 0.354, 0.180)}),
    ],
)
def test_losses_are_within_a_deviation_of_the_papers(name, limits):
    loss = {model: on_table(model, Source().load(name)).by_tau for model in limits}
    assert all((loss[model] <= limits[model]).all() for model in limits), loss
    assert "hqgp" not in loss or loss["hqgp"][[0, 2]].sum() < loss["qgp"][[0, 2]].sum()


def test_unknown_names_and_folders_are_refused(tmp_path):
    with pytest.raises(SystemExit, match="--models: there is no svm; choose from linear, qsvm"):
        paper.main(["--models", "svm"])
    with pytest.raises(SystemExit, match=r"has no manifest\.json"):
        paper.main(["--data", str(tmp_path)])
