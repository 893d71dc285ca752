// What the cards of a ready model share: the row that was typed and the τ that was chosen.

import { call } from "./api.js";
import { tidy } from "./format.js";

/** Every τ of the slider. Answers are fetched for all of them, so dragging needs no request. */
export const LEVELS = Array.from({ length: 99 }, (_, index) => (index + 1) / 100);

export const atLevel = (quantiles, tau) => quantiles[Math.round(tau * 100) - 1];

export class Selection extends EventTarget {
  tau = 0.9;

  constructor(model, features) {
    super();
    this.model = model;
    this.features = features.map(({ typical, ...feature }) => ({
      ...feature,
      typical: feature.type === "number" ? tidy(typical, feature.low, feature.high) : typical,
    }));
    // A row needs one column, even if the model uses none.
    const columns = features.length ? this.features : model.features;
    this.row = Object.fromEntries(columns.map(({ name, typical }) => [name, typical ?? null]));
  }

  /** Set "model", "row" or "tau", and fire the event of that name. */
  change(field, value) {
    this[field] = value;
    this.dispatchEvent(new Event(field));
  }

  quantiles(x, tau, signal) {
    return call("POST", `models/${this.model.id}/quantiles`, { json: { x, tau }, signal });
  }
}
