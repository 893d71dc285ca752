// A model in use: recording what really happened, whether its ranges still hold, and updating it.

import { call, openNew, parsed } from "./api.js";
import { ask } from "./dialog.js";
import { attempt, html, keepDrawn, latest, onSubmit, option, showWarnings, template } from "./dom.js";
import { count, number, sum } from "./format.js";
import { drawCoverage, periodAxis } from "./monitor-chart.js";
import { tableUpload } from "./upload.js";

const STATUSES = { ok: "No drift found.", drifted: "The ranges have drifted.", too_few_rows: "Too few rows to tell." };

function sentence({ rows, status, drift, pinball, claimed }) {
  if (!rows)
    return ["No outcomes are recorded yet. Send rows whose outcome is now known, to see whether the ranges hold."];
  const [loss, promised] = [pinball, claimed.pinball].map((losses) => sum(losses) / losses.length);
  const losses = `${number(loss, loss / 100)}, against ${number(promised, promised / 100)} in training`;
  const facts = `${drift?.message ?? ""} On ${count(rows, "outcome")}, the error (pinball loss) is ${losses}.`;
  return [html("strong", { class: status }, STATUSES[status]), ` ${facts}`];
}

function caveats({ highest_tau: highest, warnings }) {
  const isShort = (highest ?? 1) < 0.95;
  const unchecked = isShort && `Too few rows were followed long enough to check a τ above ${highest.toFixed(2)}.`;
  return [unchecked, ...warnings.map(({ message }) => message)].filter(Boolean).join(" ");
}

export function monitorCard(selection) {
  const ui = template("monitor");
  const { id, target, time, event, updatable } = selection.model;
  const isDated = selection.features.some(({ name, type }) => name === time && type === "datetime");
  const nextRequest = latest();
  let report, axis;

  const redraw = keepDrawn(ui.chart, (width, height) => {
    if (report?.periods.length) ui.chart.replaceChildren(drawCoverage(report, axis, width, height));
  });

  async function load() {
    report = await selection.get("monitor", { period: ui.period.value }, nextRequest());
    axis = periodAxis(report.periods, time, ui.period.value);
    ui.status.replaceChildren(...sentence(report));
    ui.caveats.textContent = caveats(report);
    ui.figure.hidden = !report.periods.length;
    ui.chooser.hidden = ui.figure.hidden || (time !== null && !isDated);
    ui.update.hidden = !(updatable && report.rows);
    ui.frozen.hidden = updatable || !report.rows;
    redraw();
  }

  const table = tableUpload({
    prompt: "Drop outcomes here, or choose a file",
    hint: `Rows as in training, with ${event ? `the columns ${target} and ${event}` : `the column ${target}`}`,
    reset: () => ui.target.replaceChildren(),
    show(preview) {
      ui.form.hidden = !preview;
      ui.recorded.textContent = "";
      if (!preview) return;
      const names = preview.columns.map(({ name }) => name).filter(Boolean);
      const chosen = [ui.target.value, target].find((name) => names.includes(name));
      ui.target.replaceChildren(option("", "Choose a column"), ...names.map((name) => option(name)));
      ui.target.value = chosen ?? "";
    },
  });

  async function record() {
    const request = { query: { target: ui.target.value }, once: true };
    const reply = await table.post(`models/${id}/outcomes`, request, ui.form);
    const recorded = await parsed(reply);
    if (!reply.isSuperseded) ui.form.hidden = true; // a second click would count the rows twice
    ui.recorded.textContent = `Recorded ${count(recorded.rows, "outcome")} from ${reply.file.name}.`;
    showWarnings(ui.warnings, recorded.warnings);
    await load();
  }

  ui.update.onclick = () =>
    ask({
      title: "Update this model",
      text: "A new model learns from the recorded outcomes too, and this one stays. If you give a name, its callers switch to the new model once that is ready.",
      label: "Name (optional)",
      value: selection.model.names[0] ?? "",
      confirm: "Update",
      action: async (name) =>
        openNew(await call("POST", `models/${id}/update`, { query: { name }, once: true }), ui.root),
    });
  ui.period.onchange = () => attempt(ui.error, load);
  ui.form.before(table.root);
  onSubmit(ui.form, () => attempt(ui.error, record, ui.record));
  attempt(ui.error, load);
  return ui.root;
}
