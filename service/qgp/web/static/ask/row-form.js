// The fields of one row. What is typed goes to the server as text, which reads it as it read the training table.

import { html, option } from "../shared/dom.js";
import { askIfDoubtful } from "../shared/faults.js";
import { plainDate, tidy } from "../shared/format.js";

export const usual = ({ type, typical, low, high }) => (type === "number" ? tidy(typical, low, high) : typical);

/** A cell as training would have written it, so that an edit of it is read as it was meant. Typed text stays. */
export function written({ type, decimal }, cell) {
  if (cell == null) return "";
  if (type === "datetime") return plainDate(cell);
  return typeof cell === "number" && decimal === "," ? String(cell).replace(".", ",") : String(cell);
}

/** Text that can only be this number is sent as one, which makes for plainer code to copy. */
export function typedCell({ type, decimal }, text) {
  const isPlain = type === "number" && decimal !== "," && JSON.stringify(Number(text)) === text;
  return isPlain ? JSON.parse(text) : text || null;
}

export function textInput(feature, attributes) {
  // A phone's pad of digits has no minus sign.
  const inputmode = feature.type === "number" && feature.low >= 0 && "decimal";
  return html("input", { inputmode, autocomplete: "off", spellcheck: "false", ...attributes });
}

/** If what `input` holds of a feature has two readings, ask which is meant, and return the question. */
export const doubt = (feature, input) => feature.type === "number" && askIfDoubtful(input, feature.decimal);

/** A row's warnings, less that of a missing value if it lacks only its group, as the form asks for a new one so. */
export function concerning(model, row, warnings) {
  const lacksOnlyGroup = Object.keys(row).every((name) => row[name] !== null || model.group?.includes(name));
  return warnings.filter(({ code }) => !(lacksOnlyGroup && code === "missing_value"));
}

function control(feature, isGroup) {
  if (feature.type !== "category") return textInput(feature, { placeholder: "missing" });
  const levels = feature.levels.toSorted(new Intl.Collator("en", { numeric: true }).compare);
  return html("select", {}, ...levels.map((level) => option(level)), option("", isGroup ? "(a new one)" : "(missing)"));
}

/** Each has its `root` and `control`, can `get` and `set` its cell, and can ask if it is in `doubt`. */
export function rowField(feature, isGroup) {
  const input = control(feature, isGroup);
  const root = html("div", { class: `field ${feature.type}` }, html("label", {}, feature.name, input));
  if (feature.type !== "category") {
    const ends = [feature.low, feature.high].map((end) => written(feature, end));
    const hasHours = feature.type === "datetime" && `${feature.low}${feature.high}`.includes("T");
    const remarks = [
      `Trained on ${ends.join(" to ")}`,
      hasHours && "A date alone means midnight",
      feature.decimal === "," && "The comma marks decimals",
    ];
    root.append(html("small", { class: "muted" }, remarks.filter(Boolean).join(". ")));
  }
  let given;

  function set(cell) {
    given = { cell, text: written(feature, cell) };
    input.value = given.text;
  }

  function get() {
    const text = feature.type === "category" ? input.value : input.value.trim();
    return text === given.text ? given.cell : typedCell(feature, text);
  }

  return { name: feature.name, root, control: input, get, set, doubt: () => doubt(feature, input) };
}
