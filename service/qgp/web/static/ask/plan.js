// What a forecast takes the other features to be: each series' own last values, unless the user plans others.

import { parsed } from "../shared/api.js";
import { timeOf } from "../shared/format.js";
import { usual } from "./row-form.js";

const ANY_LEVEL = 0.5; // `forecast` is asked for its rows alone, but needs a τ

export class Plan {
  /** By series: the cells that were typed for `all` its steps, and for single `steps`, by their moment. */
  #typed = new Map();

  /** The upload of a plan's file, which stands in for the values of all steps; or null. */
  file = null;

  /** `features` are those besides the time and the group. */
  constructor(source, features) {
    Object.assign(this, { source, model: source.model, features });
    // The whole table's typical values may be far from any one series', so they stand in only when asked for.
    this.isTypical = !this.model.group;
  }

  /** The typed cells of a series, or of its step at `moment`, to read or to change. */
  typed(series, moment) {
    const key = JSON.stringify(series);
    if (!this.#typed.has(key)) this.#typed.set(key, { series, all: {}, steps: new Map() });
    const { all, steps } = this.#typed.get(key);
    if (moment === undefined) return all;
    if (!steps.has(moment)) steps.set(moment, {});
    return steps.get(moment);
  }

  /** What was typed belonged to the plan before. */
  useFile(upload) {
    this.file = upload;
    this.#typed.clear();
  }

  /** The cells for every step of a series, going by any series' `history`. Unknown ones are left out. */
  held(
    { choices, latest },
    series,
    place = choices.findIndex((cells) => JSON.stringify(cells) === JSON.stringify(series)),
  ) {
    const row = series.length ? place : 0;
    const known = this.features.flatMap((feature) => {
      if (row >= 0 && Object.hasOwn(latest, feature.name)) return [[feature.name, latest[feature.name][row]]];
      return this.isTypical ? [[feature.name, usual(feature)]] : [];
    });
    const group = series.map((cell, index) => [this.model.group[index], cell]);
    return { ...Object.fromEntries([...group, ...known]), ...this.typed(series) };
  }

  /** A row for each step ahead of a history's series. */
  async rows(history, signal) {
    const { series, ahead } = history;
    const held = this.held(history, series);
    const filed = this.file && (await this.#fromFile({ steps: ahead.length, groups: series }, signal));
    return ahead.map((moment, step) => ({
      [timeOf(this.model)]: moment,
      ...held,
      ...Object.fromEntries(filed ? this.features.map(({ name }) => [name, filed.x[name][step]]) : []),
      ...this.typed(series, moment),
    }));
  }

  /** The names of the features that some of these rows have no value for. */
  lacking(rows) {
    return this.features.map(({ name }) => name).filter((name) => rows.some((row) => row[name] === undefined));
  }

  /** The table `x` of every series that has a plan, as far ahead as `history`, and the `warnings` about it. */
  async allRows(history) {
    // Only the server knows where each series goes on, and it knows that only of regular steps.
    if (this.model.step === null) return { x: await this.rows(history), warnings: [] };
    const steps = history.ahead.length;
    const reply = this.file ? await this.#fromFile({ steps }) : await this.#fromFields(history, steps);
    for (const typed of this.#typed.values()) await this.#applySteps(typed, reply.x, steps);
    return reply;
  }

  async #fromFile(query, signal) {
    return parsed(await this.file.post(this.source.path("forecast"), { query: { ...query, tau: ANY_LEVEL }, signal }));
  }

  #fromFields(history, steps) {
    const all = this.model.group ? history.choices : [[]];
    const rows = all.map((series, place) => this.held(history, series, place));
    const x = this.features.length ? rows.filter((row) => !this.lacking([row]).length) : undefined;
    return this.source.ask("forecast", { steps, tau: ANY_LEVEL, x });
  }

  /** Write what was typed for single steps of a series into the columns `x` of all series. */
  async #applySteps({ series, steps: typed }, x, steps) {
    if (![...typed.values()].some((cells) => Object.keys(cells).length)) return;
    const isOwn = (_, row) => series.every((cell, index) => String(x[this.model.group[index]][row]) === cell);
    const first = x[this.features[0].name].findIndex(isOwn);
    if (first < 0) return;
    const { ahead } = await this.source.get("history", { group: series, steps });
    ahead.forEach((moment, step) => {
      for (const [name, cell] of Object.entries(typed.get(moment) ?? {})) x[name][first + step] = cell;
    });
  }
}
