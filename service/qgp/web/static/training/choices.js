// The controls that give columns their parts, and the fields that those parts call for.

import { checkbox, checked, html, option } from "../shared/dom.js";
import { listed } from "../shared/format.js";
import { isStatus, isUsual, likelyEnded, looksLikeDuration, looksLikeEvent, valuesOf } from "./events.js";
import { offerOrder, orderFields } from "./order.js";
import { previewLines } from "./preview.js";
import { PARTS, partOf } from "./roles.js";

/** The types of column that a part's first can have; by default, all. */
const SUITED = {
  time: ["datetime", "number"],
  event: ["number", "category"],
  weight: ["number"],
  exposure: ["number"],
};
const UNSET = { target: "Choose a column", weight: "All equal" };

/** A field that does not apply is neither seen nor sent. */
function offerIf(control, applies) {
  control.disabled = control.closest(".field").hidden = !applies;
}

/** Why an event is worth a thought, if the table seems to have one and none is chosen. */
function openRows(columns, parts) {
  const isDuration = parts.target.some(looksLikeDuration);
  const column = columns.find((each) => (isDuration ? looksLikeEvent(each) : isStatus(each)));
  if (!column || parts.event.length || !parts.target.length) return "";
  return `${column.name} seems to say which rows are still open. With no Event, each row's ${parts.target[0]} counts as final.`;
}

/**
 * Fill the training form `ui` from one reading of a table, and keep `roles` up to date. `changed()` follows each
 * choice. Returns `fields()`, the training fields that the choices come to, and `controlFor(test)`, the
 * select of the part that has a column which passes the test.
 */
export function offerChoices(ui, preview, roles, changed) {
  const { columns } = preview;
  const lines = previewLines(columns, roles, render);
  const selects = (part) => [...ui.form.querySelectorAll(`[data-part=${part}] select`)];
  const columnOf = (part) => columns.find(({ name }) => name === parts[part][0]);
  const isUsed = (name) => !partOf(parts, name) && !roles.excluded.has(name);
  const isNumber = ({ name, type }) => type === "number" && isUsed(name) && !roles.categorical.has(name);
  const numbers = () => columns.filter(isNumber).map(({ name }) => name);
  let parts;

  /** A part may have several selects. Each further one shows once the one before has a column. */
  function offer(part) {
    selects(part).forEach((select, place) => {
      const value = parts[part][place] ?? "";
      const suits = ({ name, type }) => name && (place || name === value || (SUITED[part]?.includes(type) ?? true));
      const unset = place ? "And no other column" : (UNSET[part] ?? "None");
      select.replaceChildren(option("", unset), ...columns.filter(suits).map(({ name }) => option(name)));
      Object.assign(select, { value, hidden: place > parts[part].length });
    });
  }

  function offerEnded() {
    const event = columnOf("event");
    ui.ended.closest(".field").hidden = !event?.values;
    if (!event) return;
    const ended = roles.ended.get(event.name) ?? likelyEnded(event);
    ui.values.replaceChildren(...valuesOf(event).map((value) => checkbox(value, ended.includes(value))));
  }

  function render() {
    const resolved = roles.resolve(preview);
    const proposals = resolved.proposed.map((part) => `${listed(resolved.parts[part], 3)} as the ${part}`);
    parts = resolved.parts;
    Object.keys(PARTS).forEach(offer);
    offerEnded();
    for (const control of [ui.horizon, ui.gaps]) offerIf(control, parts.time.length);
    offerIf(ui.sumTo, parts.time.length > 1 || columnOf("time")?.type === "datetime");
    // The server keeps an exposure only for plain rows, and no order with an event. One that is chosen stays in sight, to be undone.
    const isPlain = !parts.time.length && !parts.event.length;
    offerIf(ui.form.elements.exposure, parts.exposure.length || (isPlain && !parts.group.length));
    offerOrder(ui.form, numbers(), roles.order, !parts.event.length);
    ui.gappy.hidden = !preview.gaps;
    ui.proposed.textContent = proposals.length ? `The table suggests ${listed(proposals, 3)}. Choose None if not.` : "";
    const doubt = openRows(columns, parts);
    ui.doubts.replaceChildren(...(doubt ? [html("li", {}, doubt)] : []));
    for (const line of lines) line.update(partOf(parts, line.name));
    changed();
  }

  function ended() {
    const [event, ticked] = [columnOf("event"), checked(ui.values)];
    if (!event?.values || isUsual(event, ticked)) return [];
    if (!ticked.length) throw new Error(`Tick the values of ${event.name} that mean that a row has ended.`);
    return ticked;
  }

  function fields() {
    const free = columns.map(({ name }) => name).filter((name) => !partOf(parts, name));
    const used = free.filter(isUsed);
    const features = [...parts.time, ...parts.group, ...used];
    if (free.length && !features.length) throw new Error("Choose at least one column to predict from.");
    const categorical = used.filter((name) => roles.categorical.has(name));
    const order = orderFields(numbers(), roles.order);
    return { ...parts, ...order, ended: ended(), features: used.length < free.length ? features : [], categorical };
  }

  for (const part of Object.keys(PARTS)) {
    for (const select of selects(part)) {
      select.onchange = () => {
        const names = selects(part).map(({ value }) => value);
        roles.choose(part, names[0] ? names.filter(Boolean) : []);
        render();
      };
    }
  }
  ui.values.onchange = () => roles.ended.set(parts.event[0], checked(ui.values));
  ui.columns.replaceChildren(...lines.map((line) => line.root));
  render();
  return { fields, controlFor: (isAbout) => selects(Object.keys(parts).find((part) => parts[part].some(isAbout)))[0] };
}
