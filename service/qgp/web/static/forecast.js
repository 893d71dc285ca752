// The card of a model with a time: one series' history, the fan beyond it, and the total over those steps.

import { afterTyping, attempt, html, latest, option, showWarnings, template } from "./dom.js";
import { fanPanel } from "./fan-panel.js";
import { flag, controlNamed, unflag } from "./faults.js";
import { amount, count, number, percent, plainDate, stepName } from "./format.js";
import { LEVELS, atLevel } from "./selection.js";

/** The steps that the chart opens with. Any more would blur a short season into a smear. */
export const firstSteps = (model) => Math.min(model.diagnostics.horizon, innerWidth < 600 ? 14 : 48);

/** The cells of a series' group columns, by name, and its first moment ahead. */
export const nextRow = (model, { series, ahead }) => ({
  ...Object.fromEntries(series.map((cell, index) => [model.group[index], cell])),
  [model.time]: ahead[0],
});

export function forecastCard(selection, first) {
  const ui = template("forecast");
  const { model } = selection;
  const roles = [model.time, ...(model.group ?? [])];
  const { type } = selection.features.find(({ name }) => name === model.time);
  const panel = fanPanel(selection);
  const nextRequest = latest();
  let history = first;
  let total;

  async function draw(signal) {
    const { ahead, x, y, one_per_step: joined } = history;
    const rows = ahead.map((cell) => ({ ...selection.row, ...nextRow(model, history), [model.time]: cell }));
    const { quantiles, warnings } = await selection.ask("quantiles", { x: rows, tau: LEVELS }, signal);
    const fan = { name: model.time, type, target: model.target, grid: ahead, quantiles, x, y, joined };
    const irregular = model.step === null && "The moments are irregular, so a step is their mean gap.";
    const noTotal = !joined && y.length > 1 && "There is no total, since the rows do not come one to a step.";
    panel.show(fan, "History", [selection.held(roles), irregular, noTotal]);
    // Warnings without rows concern the slider's extreme τ.
    showWarnings(
      ui.warnings,
      warnings.filter((warning) => warning.count),
    );
    if (!joined) return; // one row to a step would not be the sum of all
    ui.total.replaceChildren(html("span", { class: "muted" }, "Adding up the steps…"));
    try {
      [total] = (await selection.ask("totals", { x: rows, tau: LEVELS }, signal)).quantiles;
    } finally {
      if (!signal.aborted) showTotal();
    }
  }

  function showTotal() {
    if (!total) return ui.total.replaceChildren();
    const bold = (tau) => html("strong", {}, amount(atLevel(total, tau), atLevel(total, 0.95) - atLevel(total, 0.05)));
    const { ahead } = history;
    // The steps skip what training skipped, such as nights and weekends, so the last one is named.
    const last = type === "datetime" ? plainDate(ahead.at(-1)) : number(ahead.at(-1));
    ui.total.replaceChildren(
      `Over the next ${count(ahead.length, stepName(model))}, up to ${last}, the total of ${model.target} is between `,
      ...[bold(0.05), " and ", bold(0.95), " nine times in ten. Its median is ", bold(0.5)],
      ...[`, and with a chance of ${percent(selection.tau)} it is at most `, bold(selection.tau), "."],
    );
  }

  /** `isNew` says that the series or the steps have changed, and not only the typed row. */
  const load = (isNew) =>
    attempt(ui.error, async () => {
      const signal = nextRequest();
      total = undefined;
      showTotal();
      panel.wait();
      unflag(ui.root);
      try {
        const query = { group: first.choices[ui.series.selectedIndex], steps: ui.steps.value.trim() };
        if (isNew) history = await selection.get("history", query, signal);
      } catch (error) {
        if (!controlNamed(ui.root, error)) throw error;
        return flag(ui.steps, "Give a whole number from 1 to 1000.");
      }
      await draw(signal);
    });

  ui.title.textContent = `Forecast of ${model.target}`;
  ui.series.append(...first.choices.map((cells) => option(cells.join(", "))));
  ui.chooser.hidden = first.choices.length < 2;
  ui.unit.textContent = `${stepName(model)}s`;
  ui.steps.value = first.ahead.length;
  ui.steps.oninput = afterTyping(() => load(true));
  ui.series.onchange = async () => {
    await load(true);
    selection.change("proposal", nextRow(model, history));
  };
  ui.total.before(panel.root);
  if (selection.features.length > roles.length) selection.addEventListener("row", () => load(true));
  selection.addEventListener("tau", () => total && showTotal());
  load(false);
  return ui.root;
}
