// One typed row: its range, its mean, its whole distribution and its reasons.

import { FINE_LEVELS, drawDistribution } from "./distribution-chart.js";
import { afterTyping, attempt, html, keepDrawn, latest, showWarnings, template } from "./dom.js";
import { flag, isAbout, unflag } from "./faults.js";
import { amount } from "./format.js";
import { REASON_LEVELS, reasons } from "./reasons.js";
import { rowField } from "./row-form.js";

/** The server words its messages for a table. */
const ofOneRow = (message) =>
  message
    .replace(/^1 row /, "This row ")
    .replace(" 1 row ", " this row ")
    .replace(/^Column .*?, row 0: /, "");

function sentence(target, { lower: [low], median: [median], upper: [high] }, { mean: [mean] }) {
  const bold = (value) => html("strong", {}, amount(value, high - low));
  const range = [`Nine times in ten, ${target} is between `, bold(low), " and ", bold(high)];
  return [...range, ". The median is ", bold(median), " and the mean ", bold(mean), "."];
}

export function rowCard(selection) {
  const ui = template("row");
  const { model, features } = selection;
  const fields = features.map((feature) => rowField(feature, model.group?.includes(feature.name)));
  const nextRequest = latest();
  let quantiles, edited;

  const redraw = keepDrawn(ui.chart, (width, height) => {
    if (quantiles) ui.chart.replaceChildren(drawDistribution(quantiles, selection.tau, model.target, width, height));
  });

  const dim = () => [ui.result, ui.reasons].forEach((part) => part.classList.add("stale"));

  async function answer(row, signal) {
    const ask = (route, more) => selection.ask(route, { x: [row], ...more }, signal);
    const [range, summary, fine] = await Promise.all([
      ask("intervals"),
      ask("summary", { tau: 0.5 }),
      ask("quantiles", { tau: FINE_LEVELS }),
    ]);
    [quantiles] = fine.quantiles;
    ui.answer.replaceChildren(...sentence(model.target, range, summary));
    const byCode = new Map([...summary.warnings, ...range.warnings].map(({ code, message }) => [code, message]));
    const lacksOnlyGroup = Object.keys(row).every((name) => row[name] !== null || model.group?.includes(name));
    if (lacksOnlyGroup) byCode.delete("missing_value"); // that is how the form asks for a new group
    showWarnings(
      ui.warnings,
      [...byCode.values()].map((message) => ({ message: ofOneRow(message) })),
    );
    ui.result.hidden = false;
    ui.result.classList.remove("stale");
    redraw();
  }

  /** The other cards get a row only once it has an answer. */
  async function load() {
    const signal = nextRequest();
    const row = { ...selection.row, ...Object.fromEntries(fields.map((field) => [field.name, field.get()])) };
    dim();
    try {
      await answer(row, signal);
      unflag(ui.form);
    } catch (error) {
      if (signal.aborted) return;
      return refuse(error);
    }
    if (JSON.stringify(row) !== JSON.stringify(selection.row)) selection.change("row", row);
    await explain(row, signal);
  }

  /** If that fails, no other row's reasons are left standing. */
  async function explain(row, signal) {
    let reply;
    try {
      if (features.length) reply = await selection.ask("explain", { x: [row], tau: REASON_LEVELS }, signal);
    } finally {
      if (!signal.aborted) showReasons(reply && reasons(model, row, reply));
    }
  }

  function showReasons(table) {
    ui.reasons.replaceChildren(table ?? "");
    ui.reasons.classList.remove("stale");
  }

  function refuse(error) {
    ui.result.hidden = true;
    ui.result.classList.remove("stale");
    showReasons();
    unflag(ui.form);
    const wrong = error.status === 422 && (fields.find(({ name }) => isAbout(error, name)) ?? edited);
    if (!wrong) throw error;
    flag(wrong.control, ofOneRow(error.message));
  }

  const fill = (cells) => fields.filter(({ name }) => name in cells).forEach((field) => field.set(cells[field.name]));
  const reload = () => attempt(ui.error, load);
  const soon = afterTyping(reload);
  fill(selection.row);
  ui.form.append(...fields.map((field) => field.root));
  ui.form.onsubmit = (event) => event.preventDefault();
  ui.form.oninput = (event) => {
    edited = fields.find((field) => field.control === event.target);
    nextRequest(); // an answer on its way is already for another row
    dim();
    soon();
  };
  selection.addEventListener("proposal", () => {
    fill(selection.proposal);
    reload();
  });
  selection.addEventListener("tau", redraw);
  reload();
  return ui.root;
}
