// The card of a model with a time: one series' next steps under a plan, as a total, a fan and a table.

import { fanPanel } from "../charts/fan-panel.js";
import { LEVELS, atLevel, sortedWarnings, spreadOf } from "../charts/levels.js";
import { MOST_STEPS } from "../shared/api.js";
import { afterTyping, html, merged, option, showWarnings, template } from "../shared/dom.js";
import { flag, isAbout, unflag } from "../shared/faults.js";
import { amount, count, stepName, stepText, timeName, timeOf } from "../shared/format.js";
import { about, ofOneCell } from "../shared/words.js";
import { forecastTable } from "./forecast-table.js";
import { planForm } from "./plan-form.js";
import { takeaway } from "./takeaway.js";

/** The steps that the chart opens with. Any more would blur a short season into a smear. */
export const firstSteps = (model) => Math.min(model.diagnostics.horizon, innerWidth < 600 ? 14 : 48);

/** The answer's two lines: of the `total`, if there is one, or else of the first step. */
function sentences(model, { ahead }, quantiles, isTotal) {
  const bold = (tau) => html("strong", {}, amount(atLevel(quantiles, tau), spreadOf(quantiles)));
  const [first, last] = [ahead[0], ahead.at(-1)].map((moment) => stepText(model, moment));
  const steps = count(ahead.length, stepName(model));
  const what = isTotal ? `the total of ${model.target} over the next ${steps}` : `${model.target} at ${first}`;
  // The steps skip what training skipped, such as nights and weekends, so the last one is named.
  const span = isTotal ? ` That is from ${first} to ${last}.` : "";
  const range = [`Nine times in ten, ${what} is between `, bold(0.05), " and ", bold(0.95), "."];
  return [
    atLevel(quantiles, 0.95) === null ? [`There is no upper end to ${what}, since the event may never come.`] : range,
    ["The median is ", bold(0.5), `.${span}`],
  ];
}

const startOf = ({ series, ahead }) => JSON.stringify([series, ahead[0]]);

function caveats(model, { one_per_step: joined, y, outcomes }) {
  return [
    outcomes && `The forecast goes on from ${count(outcomes, "recorded outcome")} as well as the training rows.`,
    model.step === null && "The moments are irregular, so a step is their mean gap.",
    !joined && y.length > 1 && "There is no total, since the rows do not come one to a step.",
    model.event && y.length && "The history has unfinished rows at the value that they had reached.",
  ];
}

export function forecastCard(source, selection, plan, first) {
  const ui = template("forecast");
  const { model } = source;
  const { type } = selection.features.find(({ name }) => name === timeOf(model));
  const panel = fanPanel(selection);
  const table = forecastTable(model, selection, plan, edited);
  const form = planForm(source, plan, edited);
  const downloads = takeaway(source, selection, plan, readHistory);
  const { fields } = form;
  let history = first;
  let proposed = startOf(first); // the typed row follows the forecast to each new series or start

  function readHistory(signal) {
    return source.get(
      "history",
      { group: first.choices[ui.series.selectedIndex], steps: ui.steps.value.trim() },
      signal,
    );
  }

  function say([range, middle]) {
    ui.range.replaceChildren(...range);
    ui.middle.replaceChildren(...middle);
  }

  async function draw(rows, signal) {
    const { ahead, x, y, one_per_step: joined } = history;
    const request = { x: rows, tau: LEVELS };
    // With several rows to a step, one row to each would not be the sum of all.
    const hasTotal = joined && ahead.length > 1;
    const [steps, totals] = await Promise.all([
      source.ask("quantiles", request, signal),
      hasTotal && source.ask("totals", request, signal),
    ]);
    const { quantiles } = steps;
    const total = totals ? totals.quantiles[0] : null;
    say(sentences(model, history, total ?? quantiles[0], hasTotal));
    table.show(quantiles, total);
    const { ofRows, ofEnds } = sortedWarnings(merged(steps.warnings, totals ? totals.warnings : []));
    showWarnings(
      ui.warnings,
      about(ofRows, (many) => count(many, "step")),
    );
    const fan = { name: timeName(model), type, target: model.target, grid: ahead, quantiles, x, y, joined };
    panel.show(fan, "History", [...caveats(model, history), ...ofEnds]);
  }

  /** The plan's control that holds the cell which the server refused, if it is one. */
  function refused(error) {
    const place = fields.findIndex(({ name }) => isAbout(error, name));
    const ofStep = place >= 0 && table.inputAt(error.detail.match(/, row (\d+):/)?.[1], place);
    return ofStep?.value ? ofStep : fields[place]?.control;
  }

  /** Whether there is a forecast to show. */
  async function answer(signal) {
    const steps = ui.steps.value.trim();
    if (!/^\d+$/.test(steps) || steps < 1 || steps > MOST_STEPS) {
      flag(ui.steps, `Give a whole number from 1 to ${MOST_STEPS}.`);
      return false;
    }
    history = await readHistory(signal);
    const rows = await plan.rows(history, signal);
    if (startOf(history) !== proposed) selection.change("proposal", rows[0]);
    proposed = startOf(history);
    form.show(history, rows);
    table.layOut(history, rows);
    if (plan.lacking(rows).length || fields.some((field) => field.doubt()) || table.doubt()) return false;
    try {
      await draw(rows, signal);
    } catch (error) {
      if (!refused(error)) throw error;
      flag(refused(error), ofOneCell(error.message));
      return false;
    }
    return true;
  }

  /** Whatever goes wrong, no earlier figures are left standing. */
  async function load(signal) {
    ui.root.classList.add("waiting");
    unflag(ui.root);
    let isAnswered = false;
    try {
      isAnswered = await answer(signal);
    } finally {
      if (!signal.aborted) settle(isAnswered);
    }
  }

  function settle(isAnswered) {
    ui.root.classList.remove("waiting");
    ui.answer.hidden = panel.root.hidden = ui.warnings.hidden = !isAnswered;
    downloads.show(isAnswered ? history : null);
    if (!isAnswered) table.show();
  }

  const reload = source.keepLoaded(ui.error, load);
  const soon = afterTyping(reload);

  function edited() {
    reload.cancel(); // an answer on its way is already for another plan
    ui.root.classList.add("waiting");
    soon();
  }

  ui.title.textContent = `Forecast of ${model.target}`;
  ui.series.append(...first.choices.map((cells) => option(cells.join(", "))));
  ui.chooser.hidden = first.choices.length < 2;
  ui.unit.textContent = `${stepName(model)}s`;
  ui.steps.value = first.ahead.length;
  ui.steps.oninput = edited;
  ui.series.onchange = reload;
  ui.figures.append(form.root, panel.root, table.root, downloads.root);
  return ui.root;
}
