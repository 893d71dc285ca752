// A table as the server read it: a line for each column, where it can be left out or made a category.

import { html, option, template } from "../shared/dom.js";
import { count, plainDate } from "../shared/format.js";
import { inPageWords } from "../shared/words.js";
import { PARTS } from "./roles.js";

const TYPES = { number: "Number", category: "Category", datetime: "Date", ignored: "Not used", refused: "Unreadable" };

// Numbers are not rounded or grouped, since this is where a misread one is to be noticed.
const cellText = (type, cell) => (cell === null ? "–" : type === "datetime" ? plainDate(cell) : String(cell));

function line(column, { excluded, categorical }, changed) {
  const ui = template("column");
  const { name, type, sample, missing, notes = [], problem } = column;
  const toggle = (names, isIn) => {
    names[isIn ? "add" : "delete"](name);
    changed();
  };
  ui.name.textContent = ui.name.title = name || "(no name)";
  ui.sample.append(...sample.map((cell) => html("span", {}, cellText(type, cell))));
  ui.type.ariaLabel = `Read ${name} as`;
  ui.type.append(...[...new Set([type, "category"])].map((each) => option(each, TYPES[each])));
  ui.type.onchange = () => toggle(categorical, ui.type.value !== type);
  ui.use.onchange = () => toggle(excluded, !ui.use.checked);

  /** `role` is the part that the column plays, if it is no ordinary feature. */
  function update(role) {
    const asCategory = !role && categorical.has(name);
    const isIgnored = !role && !asCategory && type === "ignored";
    const isAsRead = !asCategory && role !== "group";
    ui.use.checked = Boolean(role) || !(isIgnored || excluded.has(name));
    ui.use.disabled = Boolean(role) || isIgnored;
    ui.type.value = isAsRead ? type : "category";
    ui.type.disabled = Boolean(role) || type === "category" || !name;
    ui.role.textContent = PARTS[role] ?? "";
    ui.root.classList.toggle("unused", !ui.use.checked);
    const remarks = [missing && `${count(missing, "row")} with no value.`, ...(isAsRead ? notes.map(inPageWords) : [])];
    ui.notes.textContent = remarks.filter(Boolean).join(" ");
    ui.problem.textContent = isAsRead && ui.use.checked ? inPageWords(problem ?? "") : "";
  }

  return { name, root: ui.root, update };
}

/** `choices` holds the sets `excluded` and `categorical`, which this keeps up to date before it calls `changed`. */
export const previewLines = (columns, choices, changed) => columns.map((column) => line(column, choices, changed));
