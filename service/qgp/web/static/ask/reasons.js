// Why one row's range lies where it does, and why it is as wide as it is: each feature's Shapley value.

import { clipped, html, tableRow, template } from "../shared/dom.js";
import { count, number, rowSetting, sum, usedFeatures } from "../shared/format.js";

const MOST_FEATURES = 8;

export const REASON_LEVELS = [0.05, 0.5, 0.95];

/** A bar from the middle, to the left for a negative value. */
function effect(value, largest, step) {
  const bar = html("b", { class: value < 0 && "down" });
  const width = (50 * Math.abs(value)) / (largest || 1);
  Object.assign(bar.style, { width: `${width}%`, left: `${value < 0 ? 50 - width : 50}%` });
  const text = number(value, step);
  const figure = html("span", {}, value > 0 && text !== "0" ? `+${text}` : text);
  return html("td", {}, html("div", { class: "effect" }, html("div", { class: "meter" }, bar), figure));
}

/** A line of plain figures, such as the sum. */
const figures = (label, [low, median, high], step) => tableRow(label, [number(median, step), number(high - low, step)]);

/** `reply` is that of `explain` for this row, at `REASON_LEVELS`. A range with no end has no reasons to add up. */
export function reasons(model, row, { features, base, contributions: [[low, median, high]], quantiles: [own] }) {
  if (own.includes(null)) return null;
  const ui = template("reasons");
  const used = new Set(usedFeatures(model));
  const size = (each) => Math.abs(each.shift) + Math.abs(each.widening);
  const all = features
    .map((name, index) => ({ name, shift: median[index], widening: high[index] - low[index] }))
    .filter(({ name }) => used.has(name))
    .sort((first, second) => size(second) - size(first));
  const labelled = (each) => ({ ...each, label: rowSetting(model, each.name, row[each.name]) });
  const shown = all.slice(0, MOST_FEATURES).map(labelled);
  const rest = all.slice(MOST_FEATURES);
  if (rest.length) {
    const [shift, widening] = ["shift", "widening"].map((part) => sum(rest.map((each) => each[part])));
    shown.push({ label: count(rest.length, "other column"), shift, widening });
  }

  const largest = Math.max(...shown.flatMap(({ shift, widening }) => [Math.abs(shift), Math.abs(widening)]));
  // All figures have the same last digit, so that they can be added up by eye.
  const step = (own[2] - own[0] || largest) / 100;
  for (const { label, shift, widening } of shown) {
    const cells = [html("td", {}, clipped(label, 44)), effect(shift, largest, step), effect(widening, largest, step)];
    ui.rows.append(html("tr", {}, ...cells));
  }
  ui.rows.prepend(figures("An average training row", base, step));
  ui.total.append(figures("This row", own, step));
  return ui.root;
}
