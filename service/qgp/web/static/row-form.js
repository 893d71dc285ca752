// The fields of one row. What is typed goes to the server as text, which reads it as it read the training table.

import { html, option } from "./dom.js";
import { plainDate } from "./format.js";

/** A cell as training would have written it, so that an edit of it is read as it was meant. */
function written({ type, decimal }, cell) {
  if (cell === null) return "";
  return type === "datetime" ? plainDate(cell) : decimal === "," ? String(cell).replace(".", ",") : String(cell);
}

function control(feature, isGroup) {
  if (feature.type === "category") {
    const levels = feature.levels.toSorted(new Intl.Collator("en", { numeric: true }).compare);
    return html(
      "select",
      {},
      ...levels.map((level) => option(level)),
      option("", isGroup ? "(a new one)" : "(missing)"),
    );
  }
  // A phone's pad of digits has no minus sign.
  const inputmode = feature.type === "number" && feature.low >= 0 && "decimal";
  return html("input", { inputmode, placeholder: "missing", autocomplete: "off", spellcheck: "false" });
}

/** Each has its `root` and `control`, and can `get` and `set` its cell. */
export function rowField(feature, isGroup) {
  const input = control(feature, isGroup);
  const root = html("div", { class: `field ${feature.type}` }, html("label", {}, feature.name, input));
  if (feature.type !== "category") {
    const ends = [feature.low, feature.high].map((end) => written(feature, end));
    const hasHours = feature.type === "datetime" && `${feature.low}${feature.high}`.includes("T");
    const note = `Trained on ${ends.join(" to ")}${hasHours ? ". A date alone means midnight." : ""}`;
    root.append(html("small", { class: "muted" }, note));
  }
  let given;

  function set(cell) {
    given = { cell, text: written(feature, cell) };
    input.value = given.text;
  }

  function get() {
    const text = feature.type === "category" ? input.value : input.value.trim();
    if (text === given.text) return given.cell;
    // Text that can only be this number is sent as one, which makes for plainer code to copy.
    const isPlain = feature.type === "number" && feature.decimal !== "," && JSON.stringify(Number(text)) === text;
    return isPlain ? JSON.parse(text) : text || null;
  }

  return { name: feature.name, root, control: input, get, set };
}
