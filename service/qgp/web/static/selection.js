// What the cards of a ready model share: the row that was typed and the τ that was chosen.

import { call } from "./api.js";
import { listed, rowSetting, tidy } from "./format.js";

/** Every τ of the slider. Answers are fetched for all of them, so dragging needs no request. */
export const LEVELS = Array.from({ length: 99 }, (_, index) => (index + 1) / 100);

export const atLevel = (quantiles, tau) => quantiles[Math.round(tau * 100) - 1];

export class Selection extends EventTarget {
  tau = 0.9;

  /** The row starts at typical values, apart from the cells that are `given`. */
  constructor(model, features, given) {
    super();
    this.model = model;
    this.features = features;
    const usual = ({ type, typical, low, high }) => (type === "number" ? tidy(typical, low, high) : typical);
    // A row needs one column, even if the model uses none.
    const cells = features.length ? features.map((each) => [each.name, usual(each)]) : [[model.features[0].name, null]];
    this.row = { ...Object.fromEntries(cells), ...given };
  }

  /** Set "model", "row" or "tau", or a "proposal" of cells for the row, and fire the event of that name. */
  change(field, value) {
    this[field] = value;
    this.dispatchEvent(new Event(field));
  }

  /** One of the model's answers. */
  ask(route, json, signal) {
    return call("POST", `models/${this.model.id}/${route}`, { json, signal });
  }

  get(route, query, signal) {
    return call("GET", `models/${this.model.id}/${route}`, { query, signal });
  }

  /** A sentence on the values at which a fan holds the features other than these; "" if there are none. */
  held(running) {
    const others = Object.entries(this.row).filter(([name]) => !running.includes(name));
    if (!others.length) return "";
    const values = others.map((entry) => rowSetting(this.model, ...entry));
    return `The fan is for ${listed(values, 4)}, as set under “One row”. Other kinds of rows may lie outside it.`;
  }
}
