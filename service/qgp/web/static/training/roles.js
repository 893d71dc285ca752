// The parts that a table's columns play. The user's choices outlast a new reading of the file.

import { looksLikeDuration, looksLikeEvent } from "./events.js";

/** Each part's field, and its badge in the list of columns. */
export const PARTS = {
  target: "To predict",
  time: "Time",
  group: "Group",
  event: "Event",
  weight: "Weight",
  exposure: "Exposure",
  row_id: "Row id",
};

export class Roles {
  /** The columns that the user chose, by part. */
  chosen = {};
  excluded = new Set();
  categorical = new Set();
  /** By an event column's name: the values that were ticked as "ended". */
  ended = new Map();
  /** By a number column's name: "increasing" or "decreasing". */
  order = new Map();

  /**
   * Returns `parts`, with each one's list of columns: as chosen, while the table has them, or else as proposed.
   * `proposed` lists the parts that were.
   */
  resolve(preview) {
    const named = preview.columns.filter(({ name }) => name); // the unnamed one numbers rows
    const free = new Set(named.map(({ name }) => name));
    const stands = ([, names]) => names.every((name) => named.some((column) => column.name === name));
    const take = (names) => names.filter((name) => free.delete(name));
    const parts = Object.fromEntries(
      Object.entries(this.chosen)
        .filter(stands)
        .map(([part, names]) => [part, take(names)]),
    );
    const proposed = [];
    function propose(part, names) {
      if (parts[part] || !names.length || !names.every((name) => free.has(name))) return;
      parts[part] = take(names);
      proposed.push(part);
    }

    const events = named.filter(looksLikeEvent).map(({ name }) => name);
    propose("time", [preview.time ?? []].flat());
    if (!preview.group?.some((name) => events.includes(name))) propose("group", preview.group ?? []);
    // Any column may be the target: if it is not numbers, the server's refusal names the cell.
    const left = named.filter(({ name }) => free.has(name));
    const number = left.findLast(({ name, type }) => type === "number" && !events.includes(name));
    parts.target ??= take([preview.target ?? (number ?? left.at(-1))?.name]);
    // From now on it counts as chosen, so that setting another part never moves it.
    this.chosen.target = parts.target;
    if (parts.target.some(looksLikeDuration)) propose("event", events.filter((name) => free.has(name)).slice(0, 1));
    return { parts: Object.fromEntries(Object.keys(PARTS).map((part) => [part, parts[part] ?? []])), proposed };
  }

  /** Give a part these columns, which leave any other part that they were chosen for. */
  choose(part, names) {
    for (const [other, own] of Object.entries(this.chosen)) {
      this.chosen[other] = own.filter((name) => !names.includes(name));
    }
    this.chosen[part] = [...new Set(names)];
  }
}

/** The part that a column plays among these, if any. */
export const partOf = (parts, name) => Object.keys(parts).find((part) => parts[part].includes(name));
