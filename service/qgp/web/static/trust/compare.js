// How the model does on a file of known outcomes, beside another model of the same target.

import { call, parsed } from "../shared/api.js";
import { merged, onSubmit, option, showWarnings, tableRow, template } from "../shared/dom.js";
import { count, coverageCells, created, loss, mean } from "../shared/format.js";
import { attempt, latest } from "../shared/loading.js";
import { tableUpload } from "../shared/upload.js";

const MOST_RIVALS = 200; // the newest models, among which the other is chosen

const rivalName = (model) => `${model.names.join(", ") || model.id}, of ${created(model)}`;

const line = (label, scores) => tableRow(label, [loss(mean(scores.pinball)), ...coverageCells(scores.tau, scores)]);

/** The answer's two lines. `difference` is this model's mean loss less the other's. */
function sentences({ rows, difference }) {
  if (!difference) return [`Scored on ${count(rows, "row")}.`, ""];
  const { mean: gap, lower, upper } = difference;
  const verdict =
    upper < 0 ? "This model is better." : lower > 0 ? "The other model is better." : "Neither is clearly better.";
  const signed = (value) => (value > 0 ? `+${loss(value)}` : loss(value));
  const interval =
    lower === null ? "too few to tell it from chance" : `with a 90% interval of ${signed(lower)} to ${signed(upper)}`;
  return [verdict, `This model's error less the other's is ${signed(gap)} on ${count(rows, "row")}, ${interval}.`];
}

export function compareCard(source) {
  const ui = template("compare");
  const { id, target, parent } = source.model;
  const nextComparison = latest();
  const table = tableUpload(ui.form, {
    prompt: "Drop rows to compare on, or choose a file",
    hint: `Rows that neither model was trained on, with the column ${target}`,
    notices: [ui.error],
    show() {
      clear();
      offerRivals();
    },
    closed: clear,
    life: source.life,
  });

  const offerRivals = source.loader(ui.unloaded, async (signal) => {
    const { models } = await call("GET", "models", { query: { status: "ready", limit: MOST_RIVALS }, signal });
    const rivals = models.filter((each) => each.id !== id && each.target === target);
    const chosen = [ui.rival.value, parent].find((wanted) => rivals.some((each) => each.id === wanted));
    ui.rival.replaceChildren(...rivals.map((each) => option(each.id, rivalName(each))), option("", "No other model"));
    if (chosen) ui.rival.value = chosen;
  });

  async function compare() {
    await table.ready();
    clear();
    const signal = nextComparison();
    const [rival, label] = [ui.rival.value, ui.rival.selectedOptions[0]?.text];
    const score = async (model, against) =>
      parsed(await table.post(`models/${model}/evaluate`, { query: { target, against }, signal }));
    const own = await score(id, rival);
    const other = rival && (await score(rival));
    signal.throwIfAborted();
    [ui.verdict.textContent, ui.facts.textContent] = sentences(own);
    ui.rows.append(line("This model", own), other && line(label, other));
    showWarnings(ui.warnings, merged(own.warnings, other ? other.warnings : []));
  }

  /** A comparison on its way ends too, since it is of another file or model. */
  function clear() {
    nextComparison();
    for (const part of [ui.verdict, ui.facts, ui.rows, ui.warnings]) part.replaceChildren();
  }

  ui.rival.onchange = clear;
  onSubmit(ui.form, () => attempt(ui.error, compare, ui.compare));
  return ui.root;
}
