// The backtest of a model with a time: its loss beside the naive forecast's, and its forecasts over a series' history.

import { drawFan, reach } from "../charts/fan-chart.js";
import { LEVELS } from "../charts/levels.js";
import { MOST_STEPS, call } from "../shared/api.js";
import { html, keepDrawn, option, showWarnings, template } from "../shared/dom.js";
import { clock, loss, mean, percent, timeName, timeOf } from "../shared/format.js";

const HORIZONS = 2; // the history reaches back four times as far as it is asked ahead, so this shows eight forecasts
const LEAD_IN = 0.25; // the history that is drawn before the forecasts, as a share of that under them

const position = (cell) => (typeof cell === "string" ? clock(cell) : cell);

/** The answer's two lines. */
function sentences({ group, diagnostics: { pinball, naive_pinball: naive } }) {
  const [own, other] = [pinball, naive].map(mean);
  const saved = other ? 1 - own / other : 0;
  const share = html(
    "strong",
    { class: saved < 0 && "narrow" },
    `${percent(Math.abs(saved))} ${saved < 0 ? "more" : "less"}`,
  );
  const figures = `${group ? "Over all series, the" : "The"} error (pinball loss) is ${loss(own)}, against ${loss(other)} for repeating the last season.`;
  return [["It errs ", share, " than the naive forecast."], [figures]];
}

/** The rows, in order, of the first forecast from `earliest` on, and of each later one that begins after the last. */
function apart({ origin, moment }, earliest) {
  const at = moment.map(position);
  const rows = at.map((_, row) => row).sort((first, second) => at[first] - at[second]);
  const forecasts = [...Map.groupBy(rows, (row) => position(origin[row]))].sort(([first], [second]) => first - second);
  const kept = [];
  for (const [start, own] of forecasts) {
    if (!(start < earliest) && (!kept.length || at[own[0]] > at[kept.at(-1).at(-1)])) kept.push(own);
  }
  return kept;
}

function fanOf(model, history, backtest) {
  const forecasts = apart(backtest, position(history.x[0]));
  if (!forecasts.length) return null;
  const rows = forecasts.flat();
  const [grid, quantiles] = [backtest.moment, backtest.quantiles].map((all) => rows.map((row) => all[row]));
  const tested = history.x.filter((cell) => position(cell) >= position(grid[0])).length;
  const [x, y] = [history.x, history.y].map((all) => all.slice(-Math.ceil(tested * (1 + LEAD_IN))));
  const { type } = model.features.find(({ name }) => name === timeOf(model));
  const lengths = forecasts.map(({ length }) => length);
  return {
    name: timeName(model),
    type,
    target: model.target,
    x,
    y,
    joined: history.one_per_step,
    grid,
    quantiles,
    lengths,
  };
}

/** Null for a model with no time, or one from before qgp compared with the naive forecast. */
export function backtestCard(source) {
  const { model } = source;
  if (!model.diagnostics.naive_pinball) return null;
  const ui = template("backtest");
  const [verdict, figures] = sentences(model);
  let fan, choices;

  const redraw = keepDrawn(ui.chart, (width, height) => {
    if (fan) ui.chart.replaceChildren(drawFan(fan, reach(0.5), width, height).root);
  });

  async function load(signal) {
    // By its id, since the backtest knows nothing of a name's later outcomes.
    const get = (route, query) => call("GET", `models/${model.id}/${route}`, { query, signal });
    const steps = Math.min(HORIZONS * model.diagnostics.horizon, MOST_STEPS);
    ui.figure.classList.add("stale");
    const history = await get("history", { group: choices?.[ui.series.selectedIndex], steps });
    const backtest = await get("backtest", { group: history.series, tau: LEVELS });
    if (!choices) ui.series.append(...history.choices.map((cells) => option(cells.join(", "))));
    choices ??= history.choices;
    fan = fanOf(model, history, backtest);
    ui.chooser.hidden = choices.length < 2;
    [ui.figure.hidden, ui.none.hidden] = [!fan, Boolean(fan)];
    ui.figure.classList.remove("stale");
    showWarnings(ui.warnings, backtest.warnings);
    redraw();
  }

  ui.verdict.append(...verdict);
  ui.facts.append(...figures);
  ui.series.onchange = source.loader(ui.error, load);
  // The backtest's rows are among the training rows, which a read key may not see and a model may not have kept.
  if (model.updatable && document.body.dataset.access !== "read") ui.series.onchange();
  return ui.root;
}
