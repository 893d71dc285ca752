// The server's messages name the API's fields. Here they get the labels that those fields have on the page.

/** Each field's control, in whichever template has one. */
const CONTROLS = new Map(
  [...document.querySelectorAll("template")]
    .flatMap(({ content }) => [...content.querySelectorAll("label [name], fieldset[name]")])
    .map((control) => [control.name, control]),
);

export function labelOf(field) {
  const control = CONTROLS.get(field);
  return control ? (control.closest("label") ?? control).firstChild.textContent.trim() : field.replaceAll("_", " ");
}

/** What the page calls a value of a field, if it offers a choice of them. */
export const choiceOf = (field, value) =>
  [...(CONTROLS.get(field)?.options ?? [])].find((option) => option.value === value)?.text;

const FIELD = `(${[...CONTROLS.keys()].join("|")})`;
const phrase = (before, after) => new RegExp(`(?<=${before})${FIELD}(?=${after})`, "g");
const label = (field) => `“${labelOf(field)}”`;
const setTo = (whole, field, verb, value) =>
  choiceOf(field, value) ? `${field}${verb}“${choiceOf(field, value)}”` : whole;

/** Most fields are also ordinary words, so each rule asks for a phrase that marks one as a field. */
const RULES = [
  [/list (it|the column) in categorical/g, "set its type to Category"],
  [/be listed in categorical/g, "be a category"],
  [/Leave it out of features/g, "Untick it"],
  [/ for a file, or send JSON numbers/g, ""],
  [/which diagnostics\.new_groups scores/g, "as scored under Trust"],
  [/Each series goes on from its own last row\./g, "$& Add the row, or forecast fewer steps."],
  [/increasing and decreasing/g, "the directions"],
  [/name their column in event/g, "add that column to the file"],
  [new RegExp(`\\b${FIELD}=`, "g"), "$1 set to "],
  [new RegExp(`\\b${FIELD}( to | set to )(\\w+)`, "g"), setTo],
  [new RegExp(`(?:[Tt]he|a file's) option ${FIELD}\\b`, "g"), (_, field) => label(field)],
  [phrase("\\b(?:[Ss]et|it in|named in|combined with|below|needs|Leave out) ", " to\\b|[,;.]|$"), label],
  [phrase("\\b", " set to | cannot tell"), label],
  [phrase("^", ":| [a-z]"), label],
  [/\b(date_order|sum_to|row_id)\b/g, label],
  [/\btau\b/g, "τ"],
];

// The server quotes what a user wrote as Python does. An apostrophe follows a letter, and opens nothing.
const USERS_TEXT = /((?<!\w)'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")/;

export function inPageWords(message) {
  const reworded = (text) => RULES.reduce((result, [pattern, words]) => result.replace(pattern, words), text);
  return message
    .split(USERS_TEXT)
    .map((piece, place) => (place % 2 ? piece : reworded(piece)))
    .join("");
}

/** A message about a table's cell, for a field that holds just that cell, and so has no file's options to set. */
export const ofOneCell = (message) => message.replace(/^Column .*?, row \d+: /, "").replace(/\. [^.]*“.*/, ".");

/** Warnings about rows that the page made up, with `name(count)` in place of "so many rows". */
export function about(warnings, name) {
  return warnings.map((warning) => {
    if (!warning.count) return warning;
    const message = warning.message.replace(/\b[\d,]+ rows?\b/, name(warning.count));
    return { ...warning, message: message[0].toUpperCase() + message.slice(1) };
  });
}
