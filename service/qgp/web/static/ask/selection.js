// What the cards that ask a model share: the row that was typed and the τ that was chosen.

import { usual } from "./row-form.js";

export class Selection extends EventTarget {
  /** The row starts at typical values, apart from the cells that are `given`. */
  constructor(model, features, given) {
    super();
    this.features = features;
    // Where some durations never end, the line starts at a level that is reached.
    this.tau = Math.max(Math.round(90 * (1 - (model.diagnostics.never_ends ?? 0))), 1) / 100;
    // A row needs one column, even if the model uses none.
    const cells = features.length ? features.map((each) => [each.name, usual(each)]) : [[model.features[0].name, null]];
    this.row = { ...Object.fromEntries(cells), ...given };
  }

  /** Set "row" or "tau", or a "proposal" of cells for the row, and fire the event of that name. */
  change(field, value) {
    this[field] = value;
    this.dispatchEvent(new Event(field));
  }

  /** The levels to take away: the 90% range, the median and the chosen τ. */
  get levels() {
    return [...new Set([0.05, 0.5, 0.95, this.tau])].sort();
  }
}
