// The drawing of one row's whole distribution.

import { bottomAxis, numberScale, padded, readout } from "./axes.js";
import { svg } from "./dom.js";
import { amount, percent } from "./format.js";

const STEPS = 500;
export const FINE_LEVELS = Array.from({ length: STEPS - 1 }, (_, index) => (index + 1) / STEPS);
const quantile = (quantiles, tau) => quantiles[Math.round(tau * STEPS) - 1];

/** The share of the distribution at or below `value`, read between the quantiles. */
function shareBelow(quantiles, value) {
  const above = quantiles.findIndex((item) => item > value);
  if (above <= 0) return above ? FINE_LEVELS.at(-1) : FINE_LEVELS[0];
  const [low, high] = [quantiles[above - 1], quantiles[above]];
  return FINE_LEVELS[above - 1] + (value - low) / (high - low) / STEPS;
}

/** A histogram rather than a curve, so that a spike such as zero shows at its true weight. */
export function drawDistribution(quantiles, tau, target, width, height) {
  const [top, bottom] = [22, height - 42];
  const x = numberScale(...padded(quantile(quantiles, 0.004), quantile(quantiles, 0.996), 0.03), 0, width, 100);
  const bins = Math.round(width / 12);
  const step = width / bins;
  const shares = Array.from({ length: bins + 1 }, (_, edge) => shareBelow(quantiles, x.value(edge * step)));
  const masses = shares.slice(1).map((upper, bin) => upper - shares[bin]);
  const chosen = quantile(quantiles, tau);
  const spread = quantile(quantiles, 0.95) - quantile(quantiles, 0.05);
  const share = shareBelow(quantiles, chosen); // more than τ, where outcomes tie
  const marker = x.at(chosen);
  const bars = masses.map((mass, bin) => {
    const tall = (mass / Math.max(...masses)) * (bottom - top - 6);
    const kind = bin * step <= marker ? "bin below" : "bin";
    return svg("rect", { class: kind, x: bin * step + 1, y: bottom - tall, width: step - 2, height: tall, rx: 2 });
  });
  return svg(
    "svg",
    { role: "img", "aria-label": `The distribution of ${target} for this row` },
    ...bars,
    svg("line", { class: "rule", x1: 0, x2: width, y1: bottom, y2: bottom }),
    bottomAxis(x, target, { width, height, bottom }),
    svg("line", { class: "chosen", x1: marker, x2: marker, y1: top, y2: bottom }),
    readout(`${percent(share)} at or below ${amount(chosen, spread)}`, marker, 13, width),
  );
}
