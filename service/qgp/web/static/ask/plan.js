// What a forecast takes the other features to be: each series' own last values, unless the user plans others.

import { timeOf } from "../shared/format.js";
import { usual } from "./row-form.js";

export class Plan {
  /** Cells that were typed: for every step of a series, and for one step of it. */
  #typed = new Map();

  /** `features` are those besides the time and the group. */
  constructor(model, features) {
    this.model = model;
    this.features = features;
    // The whole table's typical values may be far from any one series', so they stand in only when asked for.
    this.isTypical = !model.group;
  }

  /** The typed cells of a series, or of its step at `moment`, to read or to change. */
  typed(series, moment = null) {
    const key = JSON.stringify([series, moment]);
    if (!this.#typed.has(key)) this.#typed.set(key, {});
    return this.#typed.get(key);
  }

  /** The cells for every step of a series, going by any series' `history`. Unknown ones are left out. */
  held({ choices, latest }, series) {
    const place = series.length && choices.findIndex((cells) => cells.every((cell, index) => cell === series[index]));
    const known = this.features.flatMap((feature) => {
      if (place >= 0 && Object.hasOwn(latest, feature.name)) return [[feature.name, latest[feature.name][place]]];
      return this.isTypical ? [[feature.name, usual(feature)]] : [];
    });
    const group = series.map((cell, index) => [this.model.group[index], cell]);
    return { ...Object.fromEntries([...group, ...known]), ...this.typed(series) };
  }

  /** A row for each step ahead of a history's series. */
  rows(history) {
    const { series, ahead } = history;
    const held = this.held(history, series);
    return ahead.map((moment) => ({ [timeOf(this.model)]: moment, ...held, ...this.typed(series, moment) }));
  }

  /** The names of the features that some of these rows have no value for. */
  lacking(rows) {
    return this.features.map(({ name }) => name).filter((name) => rows.some((row) => row[name] === undefined));
  }
}
