// The levels at which a fan is fetched. A quantile is null at a level that the event may never reach.

import { inPageWords } from "../shared/words.js";

/** Every τ of the slider. Answers are fetched for all of them, so dragging needs no request. */
export const LEVELS = Array.from({ length: 99 }, (_, index) => (index + 1) / 100);

/** The warnings of a reply at `LEVELS`: those that concern its rows, and the words of those about the slider's ends. */
export function sortedWarnings(warnings) {
  const { ofRows = [], ofEnds = [] } = Object.groupBy(warnings, ({ code }) =>
    code === "extreme_tau" ? "ofEnds" : "ofRows",
  );
  return { ofRows, ofEnds: ofEnds.map(({ message }) => inPageWords(message)) };
}

export const atLevel = (quantiles, tau) => quantiles[Math.round(tau * 100) - 1];

/** The width of the 90% range, or of as much of it as has numbers. */
export const spreadOf = (quantiles) =>
  (atLevel(quantiles, 0.95) ?? quantiles.findLast((value) => value !== null)) - atLevel(quantiles, 0.05);
