// One typed row: its range, its mean, its whole distribution and its reasons.

import { FINE_LEVELS, drawDistribution, neverShare } from "../charts/distribution-chart.js";
import { afterTyping, html, keepDrawn, merged, onSubmit, showWarnings, template } from "../shared/dom.js";
import { flag, isAbout, unflag } from "../shared/faults.js";
import { amount, percent } from "../shared/format.js";
import { about, ofOneCell } from "../shared/words.js";
import { REASON_LEVELS, reasons } from "./reasons.js";
import { concerning, rowField } from "./row-form.js";

/** The answer's two lines: the range, and the middle. */
function sentences(target, { lower: [low], median: [median], upper: [high] }, { mean: [mean] }, never) {
  const bold = (value) => html("strong", {}, amount(value, (high ?? median ?? 2 * low) - low));
  const chance = html("strong", {}, never < 0.01 ? "under 1%" : percent(never));
  const endless = ["The chance that it never ends is ", chance, "."];
  if (high === null) {
    const soonest = low === null ? [] : [`One time in twenty, ${target} is at most `, bold(low), ". "];
    return [
      endless,
      [...soonest, ...(median === null ? ["There is no median."] : ["The median is ", bold(median), "."])],
    ];
  }
  const range = [`Nine times in ten, ${target} is between `, bold(low), " and ", bold(high), "."];
  const rest = mean === null ? [". ", ...endless] : [" and the mean ", bold(mean), "."];
  return [range, ["The median is ", bold(median), ...rest]];
}

/** `ownCells(group)` gives the cells that go with a series, which a row takes on when it is moved to that one. */
export function rowCard(source, selection, ownCells) {
  const ui = template("row");
  const { model } = source;
  const fields = selection.features.map((feature) => rowField(feature, model.group?.includes(feature.name)));
  let quantiles, edited;

  const redraw = keepDrawn(ui.chart, (width, height) => {
    if (quantiles) ui.chart.replaceChildren(drawDistribution(quantiles, selection.tau, model.target, width, height));
  });

  const dim = () => [ui.answer, ui.result, ui.reasons].forEach((part) => part.classList.add("stale"));

  const warn = (row, warnings) =>
    showWarnings(
      ui.warnings,
      about(concerning(model, row, warnings), () => "this row"),
    );

  /** Returns the replies' warnings. */
  async function answer(row, signal) {
    const ask = (route, more) => source.ask(route, { x: [row], ...more }, signal);
    const [range, summary, fine] = await Promise.all([
      ask("intervals"),
      ask("summary", { tau: 0.5 }),
      ask("quantiles", { tau: FINE_LEVELS }),
    ]);
    [quantiles] = fine.quantiles;
    const [first, second] = sentences(model.target, range, summary, neverShare(quantiles));
    ui.range.replaceChildren(...first);
    ui.middle.replaceChildren(...second);
    showResult(true);
    redraw();
    // The finest levels only shape the outermost bars, and no figure is given for them.
    return merged(
      range.warnings,
      summary.warnings,
      fine.warnings.filter(({ code }) => code !== "extreme_tau"),
    );
  }

  function showResult(isShown) {
    for (const part of [ui.answer, ui.result]) {
      part.hidden = !isShown;
      part.classList.remove("stale");
    }
    if (!isShown) showReasons();
  }

  function showReasons(table) {
    ui.reasons.replaceChildren(table ?? "");
    ui.reasons.classList.remove("stale");
  }

  /** The other cards get a row only once it has an answer. */
  async function load(signal) {
    const row = { ...selection.row, ...Object.fromEntries(fields.map((field) => [field.name, field.get()])) };
    dim();
    unflag(ui.form);
    if (fields.some((field) => field.doubt())) return showResult(false);
    let warnings;
    try {
      warnings = await answer(row, signal);
    } catch (error) {
      return signal.aborted || refuse(error);
    }
    warn(row, warnings);
    if (JSON.stringify(row) !== JSON.stringify(selection.row)) selection.change("row", row);
    const explained = await explain(row, signal);
    if (ui.reasons.children.length) warn(row, merged(warnings, explained.warnings));
  }

  /** If that fails, no other row's reasons are left standing. */
  async function explain(row, signal) {
    let reply;
    try {
      if (fields.length) reply = await source.ask("explain", { x: [row], tau: REASON_LEVELS }, signal);
      return reply;
    } finally {
      if (!signal.aborted) showReasons(reply && reasons(model, row, reply));
    }
  }

  function refuse(error) {
    showResult(false);
    const wrong = error.status === 422 && (fields.find(({ name }) => isAbout(error, name)) ?? edited);
    if (!wrong) throw error;
    flag(wrong.control, ofOneCell(error.message));
  }

  const fill = (cells) => fields.filter(({ name }) => name in cells).forEach((field) => field.set(cells[field.name]));
  const typedIn = (column) => fields.find(({ name }) => name === column)?.get();
  const reload = source.keepLoaded(ui.error, load);
  const soon = afterTyping(reload);
  fill(selection.row);
  ui.form.append(...fields.map((field) => field.root));
  onSubmit(ui.form, () => {});
  ui.form.oninput = (event) => {
    edited = fields.find((field) => field.control === event.target);
    if (model.group?.includes(edited.name)) fill(ownCells(model.group.map(typedIn)));
    reload.cancel(); // an answer on its way is already for another row
    dim();
    soon();
  };
  selection.addEventListener("proposal", () => {
    fill(selection.proposal);
    reload();
  });
  selection.addEventListener("tau", redraw);
  return ui.root;
}
