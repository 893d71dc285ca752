// Calibration and relevance, in plain words.

import { html, template } from "./dom.js";
import { count, percent, shorten } from "./format.js";

const MOST_COLUMNS = 10;
const VALIDATIONS = {
  leave_one_out: "Each row was predicted as if left out of the fit. For data in time order, also evaluate on later rows.",
  by_group: "Each row was predicted as if its whole group were new.",
  forward: "Each row was predicted from earlier rows alone.",
};
const sum = (values) => values.reduce((total, value) => total + value, 0);

function meterRow(label, share, tick) {
  const meter = html("div", { class: "meter" }, html("b"));
  meter.firstChild.style.width = `${100 * share}%`;
  if (tick) meter.appendChild(html("i")).style.left = `${100 * tick}%`;
  return html("tr", {}, html("td", {}, label), html("td", {}, meter), html("td", {}, percent(share)));
}

function verdict({ tau, coverage }, rows) {
  const [below, upTo] = [0.05, 0.95].map((level) => coverage[tau.indexOf(level)]);
  const held = upTo - below;
  // Two standard errors of a share of 90%, or what is too small to matter.
  const slack = Math.max(2 * Math.sqrt(0.09 / rows), 0.025);
  const fact = `The 90% range held ${percent(held)} of the rows.`;
  if (rows < 30) return ["Too few rows to tell.", fact];
  // Rows that equal the lower end count as below it, so ties there make a good range look narrow.
  if (below > 0.05 + 2 * slack && Math.abs(upTo - 0.95) <= slack) {
    return [
      "The top, yes.",
      `${percent(upTo)} of rows were at or below the 0.95 quantile. At the bottom, many rows tie with the range's end or fall under it.`,
    ];
  }
  if (held < 0.9 - slack) return ["They run narrow.", `${fact} Expect more surprises than it says.`];
  if (held > 0.9 + slack) return ["They run wide.", `${fact} It errs on the safe side.`];
  const skewed = tau.some((level, index) => Math.abs(coverage[index] - level) > 2.5 * slack);
  return skewed ? ["In part.", `${fact} But some quantiles miss their share.`] : ["Yes.", fact];
}

function gain({ pinball, baseline_pinball: baseline, relevance }, target) {
  const saved = 1 - sum(pinball) / sum(baseline);
  if (!(saved >= 0.02) || !Object.values(relevance).some(Boolean)) {
    return [`The columns say little about ${target}: ignoring them all does about as well.`];
  }
  return ["Knowing the columns cuts the error (pinball loss) by ", html("strong", {}, percent(saved)), "."];
}

export function qualityCards({ diagnostics, rows, target }) {
  const ui = template("quality");
  const { tau, coverage, relevance } = diagnostics;
  const [answer, reason] = sum(diagnostics.baseline_pinball)
    ? verdict(diagnostics, rows)
    : ["There is no range.", `${target} never varies.`];
  ui.verdict.append(html("strong", {}, answer), " ", reason);
  ui.validation.append(VALIDATIONS[diagnostics.validation]);
  ui.calibration.append(...tau.map((level, index) => meterRow(level.toFixed(2), coverage[index], level)));

  const ranked = Object.entries(relevance).sort((first, second) => second[1] - first[1]);
  const total = sum(Object.values(relevance)) || 1;
  ui.gain.append(...gain(diagnostics, target));
  ui.table.hidden = !ranked.length;
  ui.relevance.append(
    ...ranked.slice(0, MOST_COLUMNS).map(([name, value]) => meterRow(shorten(name, 40), value / total)),
  );
  if (ranked.length > MOST_COLUMNS)
    ui.rest.append(`Not shown: ${count(ranked.length - MOST_COLUMNS, "lesser column")}.`);
  return ui.root;
}
