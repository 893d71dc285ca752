// A model in use: whether its ranges still hold on the recorded outcomes, and updating it.

import { drawCoverage } from "../charts/monitor-chart.js";
import { call, openNew } from "../shared/api.js";
import { ask } from "../shared/dialog.js";
import { html, keepDrawn, showWarnings, template } from "../shared/dom.js";
import { count, loss, mean, timeOf } from "../shared/format.js";

const STATUSES = {
  ok: "No drift found.",
  doubtful: "The ranges look off, though no drift is proven.",
  drifted: "The ranges have drifted.",
  too_few_rows: "Too few rows to tell.",
};

/** The answer's two lines: the verdict, and the figures behind it. */
function sentences({ rows, judged_rows: judged, status, drift, calibration, pinball, claimed }) {
  if (!rows)
    return ["No outcomes are recorded yet.", "Record rows whose outcome is now known, to see whether the ranges hold."];
  const losses = pinball && `${loss(mean(pinball))}, against ${loss(mean(claimed.pinball))} in training`;
  const facts = [
    drift?.message,
    judged < rows && `The present model is judged on ${count(judged, "outcome")}.`,
    calibration?.message,
    losses && `On all ${count(rows, "outcome")}, the error (pinball loss) is ${losses}.`,
  ];
  return [html("strong", { class: status }, STATUSES[status]), facts.filter(Boolean).join(" ")];
}

const unchecked = ({ highest_tau: highest }) =>
  (highest ?? 1) < 0.95 ? `Too few rows were followed long enough to check a τ above ${highest.toFixed(2)}.` : "";

function askToUpdate(source, origin) {
  ask({
    title: "Update this model",
    text: "A new model learns from the recorded outcomes too, and this one stays. If you give a name, its callers switch to the new model once that is ready.",
    fields: [
      { label: "Name", placeholder: "None", value: source.reference === source.model.id ? "" : source.reference },
      ...(source.model.time === null ? [] : [{ label: "Forget rows before", placeholder: "Keep them all" }]),
    ],
    confirm: "Update",
    async action(name, since) {
      openNew(await call("POST", source.path("update"), { query: { name, since }, once: true }), origin);
    },
  });
}

export function monitorCard(source) {
  const ui = template("monitor");
  const { features, updatable } = source.model;
  const time = timeOf(source.model);
  const isDated = features.some(({ name, type }) => name === time && type === "datetime");
  let report, axis;

  const redraw = keepDrawn(ui.chart, (width, height) => {
    if (report?.periods.length) ui.chart.replaceChildren(drawCoverage(report, axis, width, height));
  });

  ui.period.onchange = source.keepLoaded(ui.error, async (signal) => {
    report = await source.get("monitor", { period: ui.period.value }, signal);
    axis = { time, unit: ui.period.value };
    const [verdict, facts] = sentences(report);
    ui.verdict.replaceChildren(verdict);
    ui.facts.textContent = facts;
    ui.caveats.textContent = unchecked(report);
    showWarnings(ui.warnings, report.warnings);
    ui.figure.hidden = !report.periods.length;
    ui.chooser.hidden = ui.figure.hidden || (time !== null && !isDated);
    ui.update.hidden = !(updatable && report.rows);
    ui.frozen.hidden = updatable || !report.rows;
    redraw();
  });
  ui.update.onclick = () => askToUpdate(source, ui.root);
  return ui.root;
}
