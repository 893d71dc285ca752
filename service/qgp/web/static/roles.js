// The parts that a table's columns play. The user's choices outlast a new reading of the file.

export class Roles {
  /** What the user chose for target, time, group, event and weight. */
  chosen = {};
  excluded = new Set();
  categorical = new Set();

  /** Each part's column, or for `group` its list: as chosen, while the table has it, or else as proposed. */
  resolve(preview) {
    const free = new Set(preview.columns.map(({ name }) => name).filter(Boolean)); // the unnamed one numbers rows
    const known = new Set(free);
    const take = (names) => names.filter((name) => free.delete(name));
    const stands = (names) => names?.every((name) => known.has(name));
    const parts = ["target", "time", "group", "event", "weight"];
    const found = Object.fromEntries(
      parts.filter((part) => stands(this.chosen[part])).map((part) => [part, take(this.chosen[part])]),
    );
    const proposed = ["time", "group"].filter((part) => !found[part] && preview[part]);
    for (const part of proposed) found[part] = take([preview[part]].flat());
    // Any column may be the target: if it is not numbers, the server's refusal names the cell.
    const left = preview.columns.filter(({ name }) => free.has(name));
    found.target ??= [(left.findLast(({ type }) => type === "number") ?? left.at(-1))?.name];
    const single = Object.fromEntries(parts.map((part) => [part, found[part]?.[0] ?? ""]));
    return { ...single, group: found.group ?? [], proposed: proposed.filter((part) => found[part].length) };
  }

  /** Give a part these columns, which leave any other part that they were chosen for. */
  choose(part, names) {
    for (const [other, own] of Object.entries(this.chosen)) {
      this.chosen[other] = own.filter((name) => !names.includes(name));
    }
    if (!this.chosen.target?.length) delete this.chosen.target;
    this.chosen[part] = names;
  }
}

const LABELS = { target: "To predict", time: "Time", group: "Group", event: "Event", weight: "Weight" };

/** The label of the part that a column plays among `resolved` ones, if any. */
export const roleOf = (resolved, name) =>
  name ? LABELS[Object.keys(LABELS).find((part) => [resolved[part]].flat().includes(name))] : undefined;
