// A forecast as a table: each step's range, the total, and the plan, which can be changed step by step.

import { atLevel, spreadOf } from "../charts/levels.js";
import { clipped, html, template } from "../shared/dom.js";
import { amount, stepText, timeName } from "../shared/format.js";
import { doubt, textInput, typedCell, written } from "./row-form.js";

/** `changed()` follows each edit of the plan. The inputs outlast new answers, so that typing is never cut off. */
export function forecastTable(model, selection, plan, changed) {
  const ui = template("forecast-table");
  let [lines, laidOut] = [[], ""];
  let quantiles, total;
  const totals = [...ui.total.querySelectorAll("td")];

  function input(feature, series, moment, label) {
    const control = textInput(feature, { "aria-label": `${feature.name}, ${label}` });
    control.oninput = () => {
      const typed = plan.typed(series, moment);
      typed[feature.name] = typedCell(feature, control.value.trim());
      if (typed[feature.name] === null) delete typed[feature.name];
      changed();
    };
    return control;
  }

  function line(series, moment) {
    const label = stepText(model, moment, true);
    const figures = totals.map(() => html("td"));
    const inputs = plan.features.map((feature) => input(feature, series, moment, label));
    const cells = inputs.map((control) => html("td", {}, control));
    return { root: html("tr", {}, html("th", { scope: "row" }, label), ...figures, ...cells), figures, inputs };
  }

  /** Make a line for each step. An empty input shows the value that holds for all steps. */
  function layOut({ series, ahead }, rows) {
    if (laidOut !== JSON.stringify([series, ahead])) {
      laidOut = JSON.stringify([series, ahead]);
      lines = ahead.map((moment) => line(series, moment));
      ui.rows.replaceChildren(...lines.map(({ root }) => root));
    }
    lines.forEach(({ inputs }, step) => {
      const typed = plan.typed(series, ahead[step]);
      plan.features.forEach((feature, place) => {
        inputs[place].placeholder = written(feature, rows[step][feature.name]);
        if (inputs[place] !== document.activeElement) inputs[place].value = written(feature, typed[feature.name]);
      });
    });
  }

  function fillIn() {
    const levels = [0.05, 0.5, 0.95, selection.tau];
    const fill = (cells, own) =>
      cells.forEach(
        (cell, place) => (cell.textContent = own ? amount(atLevel(own, levels[place]), spreadOf(own)) : ""),
      );
    ui.chosen.textContent = `τ = ${selection.tau.toFixed(2)}`;
    lines.forEach(({ figures }, step) => fill(figures, quantiles?.[step]));
    fill(totals, total);
    ui.total.hidden = !total;
  }

  /** The quantiles of each step and of their total, as far as they are known. */
  function show(ofSteps, ofTotal) {
    [quantiles, total] = [ofSteps, ofTotal];
    fillIn();
  }

  ui.time.append(clipped(timeName(model), 24));
  ui.head.append(...plan.features.map(({ name }) => html("th", {}, clipped(name, 24))));
  ui.total.append(...plan.features.map(() => html("td")));
  selection.addEventListener("tau", fillIn);
  return {
    root: ui.root,
    layOut,
    show,
    inputAt: (step, place) => lines[step]?.inputs[place],
    doubt: () => lines.some(({ inputs }) => inputs.some((control, place) => doubt(plan.features[place], control))),
  };
}
