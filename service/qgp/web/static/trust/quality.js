// Calibration and relevance, in plain words.

import { clipped, html, template } from "../shared/dom.js";
import { count, loss, mean, number, percent, stepName, sum } from "../shared/format.js";
import { inPageWords } from "../shared/words.js";

const MOST_COLUMNS = 10;
const VERDICTS = {
  ok: "Yes.",
  narrow: "They run narrow.",
  wide: "They run wide.",
  uneven: "In part.",
  unknown: "It cannot be told.",
};
const VALIDATIONS = {
  leave_one_out: "Each row was predicted as if left out of the fit.",
  by_group: "Each row was predicted as if its whole group were new.",
  forward: "Each row was predicted from earlier rows alone.",
};

/** A bar up to `share`. It is paler from `firm` on, and has a `tick`. */
function meterRow(label, share, { firm = share, tick, more = [] } = {}) {
  const meter = html("div", { class: "meter" }, html("b", { class: "tied" }), html("b"));
  [meter.firstChild.style.width, meter.lastChild.style.width] = [`${100 * share}%`, `${100 * firm}%`];
  if (tick) meter.appendChild(html("i")).style.left = `${100 * tick}%`;
  return html("tr", {}, ...[label, meter, percent(share), ...more].map((cell) => html("td", {}, cell)));
}

function gain({ pinball, baseline_pinball: baseline, relevance }, target) {
  const saved = 1 - sum(pinball) / sum(baseline);
  if (!(saved >= 0.02) || !Object.values(relevance).some(Boolean)) {
    return [`The columns say little about ${target}: ignoring them all does about as well.`];
  }
  return ["Knowing the columns cuts the error (pinball loss) by ", html("strong", {}, percent(saved)), "."];
}

export function calibrationCard({ diagnostics, calibration }) {
  const ui = template("calibration");
  const { tau, coverage, below = coverage, validation } = diagnostics;
  const rows = tau.map((level, index) =>
    meterRow(level.toFixed(2), coverage[index], { firm: below[index], tick: level }),
  );
  ui.verdict.append(html("strong", { class: calibration.verdict }, VERDICTS[calibration.verdict]));
  ui.message.append(inPageWords(calibration.message));
  ui.rows.append(...rows.filter((_, index) => tau[index] <= (diagnostics.highest_tau ?? 1)));
  ui.validation.append(VALIDATIONS[validation]);
  ui.ties.hidden = tau.every((_, index) => coverage[index] - below[index] < 0.01);
  return ui.root;
}

export function relevanceCard({ diagnostics, target }) {
  const ui = template("relevance");
  const ranked = Object.entries(diagnostics.relevance).sort((first, second) => second[1] - first[1]);
  const total = sum(Object.values(diagnostics.relevance)) || 1;
  const rest = ranked.length - MOST_COLUMNS;
  ui.gain.append(...gain(diagnostics, target));
  ui.table.hidden = !ranked.length;
  ui.rows.append(...ranked.slice(0, MOST_COLUMNS).map(([name, value]) => meterRow(clipped(name, 40), value / total)));
  if (rest > 0) ui.rest.append(`Not shown: ${count(rest, "lesser column")}.`);
  return ui.root;
}

/** The scores on each kind of row that the diagnostics tell apart, with a title and a heading. */
function kindsOfRows(model) {
  const { by_horizon: bands, known_groups: known, new_groups: unknown } = model.diagnostics;
  const steps = ({ first_step: first, last_step: last }) => (first === last ? `${last}` : `${first} to ${last}`);
  if (bands) return ["Coverage by horizon", `${stepName(model)}s ahead`, bands.map((band) => [steps(band), band])];
  const kinds = [
    ["Known", known ?? model.diagnostics],
    ["New", unknown ?? model.diagnostics],
  ];
  return (known || unknown) && ["Coverage by kind of group", "groups", kinds];
}

/** How often the ranges of sums held in the backtest, if it had any. */
function sums({ totals }) {
  const kinds = [
    ["over time", totals?.over_time],
    ["across series", totals?.across_series],
  ];
  const shares = kinds.flatMap(([kind, found]) => (found ? `${percent(found.held)} of sums ${kind}` : []));
  return shares.length ? `The 90% range of a total held ${shares.join(", and ")}.` : "";
}

/** Null for a model that tells no kinds of rows apart, or whose rows were not followed to the range's end. */
export function breakdownCard(model) {
  const [title, heading, kinds] = kindsOfRows(model) ?? [];
  const { tau, highest_tau: highest } = model.diagnostics;
  if (!kinds || (highest ?? 1) < 0.95) return null;
  const ui = template("breakdown");
  [ui.title.textContent, ui.heading.textContent] = [title, heading];
  ui.totals.append(sums(model.diagnostics));
  ui.counted.hidden = !kinds.every(([, scores]) => scores.rows);
  for (const [label, scores] of kinds) {
    const counted = ui.counted.hidden ? [] : [number(scores.rows)];
    const { coverage, below = coverage } = scores;
    const held = coverage[tau.indexOf(0.95)] - below[tau.indexOf(0.05)];
    ui.rows.append(meterRow(label, held, { tick: 0.9, more: [...counted, loss(mean(scores.pinball))] }));
  }
  return ui.root;
}
