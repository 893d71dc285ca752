// The drawing of one row's whole distribution.

import { bottomAxis, numberScale, padded, readout } from "./axes.js";
import { svg } from "../shared/dom.js";
import { amount, percent } from "../shared/format.js";

const BAR = 12; // the least width of a bar, in pixels
const STEPS = 500;
export const FINE_LEVELS = Array.from({ length: STEPS - 1 }, (_, index) => (index + 1) / STEPS);
const quantile = (quantiles, tau) => quantiles[Math.round(tau * STEPS) - 1];

/** The share of the distribution that never ends, whose quantiles are null. */
export const neverShare = (quantiles) => quantiles.filter((value) => value === null).length / STEPS;

/** The share of the distribution at or below `value`, read between the quantiles. */
function shareBelow(quantiles, value) {
  const above = quantiles.findIndex((item) => item > value);
  if (above <= 0) return above ? FINE_LEVELS[quantiles.length - 1] : FINE_LEVELS[0];
  const [low, high] = [quantiles[above - 1], quantiles[above]];
  return FINE_LEVELS[above - 1] + (value - low) / (high - low) / STEPS;
}

/** The spacing of the values, if they lie on a grid as counts and rounded prices do; else 0. */
function gridStep(quantiles) {
  const values = [...new Set(quantiles)];
  const gaps = values.slice(1).map((value, index) => value - values[index]);
  const step = Math.min(...gaps);
  const isMultiple = (gap) => Math.abs(gap / step - Math.round(gap / step)) < 1e-6;
  return gaps.length && gaps.every(isMultiple) ? step : 0;
}

/** The bars' edges. On a grid each bar holds equally many of its values, or some would stand empty by chance. */
function barEdges(quantiles, width) {
  const [low, high] = [quantiles[Math.min(1, quantiles.length - 1)], quantiles.at(-2) ?? quantiles[0]];
  const [most, grid] = [Math.round(width / BAR), gridStep(quantiles)];
  const [start, end] = grid ? [low - grid / 2, high + grid / 2] : padded(low, high, 0.03);
  const size = grid ? grid * Math.ceil((end - start) / most / grid) : (end - start) / most;
  return Array.from({ length: Math.round((end - start) / size + 0.49) + 1 }, (_, index) => start + index * size);
}

/** A histogram rather than a curve, so that a spike such as zero shows at its true weight. */
export function drawDistribution(all, tau, target, width, height) {
  const quantiles = all.filter((value) => value !== null);
  const root = svg("svg", { role: "img", "aria-label": `The distribution of ${target} for this row` });
  if (!quantiles.length) return root;
  const [top, bottom] = [22, height - 42];
  const edges = barEdges(quantiles, width);
  const x = numberScale(edges[0], edges.at(-1), 0, width, 85);
  const shares = edges.map((edge) => shareBelow(quantiles, edge));
  const masses = shares.slice(1).map((upper, bin) => upper - shares[bin]);
  const chosen = quantile(all, tau);
  const room = width / masses.length;
  const marker = chosen === null ? width : x.at(chosen);
  const bars = masses.map((mass, bin) => {
    const tall = (mass / (Math.max(...masses) || 1)) * (bottom - top - 6);
    const kind = bin * room <= marker ? "bin below" : "bin";
    return svg("rect", { class: kind, x: bin * room + 1, y: bottom - tall, width: room - 2, height: tall, rx: 2 });
  });
  const spread = (quantile(all, 0.95) ?? quantiles.at(-1)) - quantile(all, 0.05);
  // The share is more than τ where outcomes tie.
  const reading =
    chosen === null
      ? `Only ${percent(1 - neverShare(all))} ever end`
      : `${percent(shareBelow(quantiles, chosen))} at or below ${amount(chosen, spread)}`;
  root.append(
    ...bars,
    svg("line", { class: "rule", x1: 0, x2: width, y1: bottom, y2: bottom }),
    bottomAxis(x, target, { width, height, bottom }),
    chosen === null ? "" : svg("line", { class: "chosen", x1: marker, x2: marker, y1: top, y2: bottom }),
    readout(reading, marker, 13, width),
  );
  return root;
}
