// Numbers and times, as people read them.

const magnitude = (size) => Math.floor(Math.log10(Math.abs(size)));
const format = (value, options) =>
  (value + 0).toLocaleString("en", { useGrouping: "min2", ...options }).replace("-", "−");

/** A value with just the digits that tell it from its neighbours `step` away. */
export function number(value, step) {
  if (!step) return format(value, { maximumSignificantDigits: 10 });
  if (Math.abs(value) < step / 2) return "0";
  const digits = Math.min(Math.max(magnitude(value) - magnitude(step) + 1, 1), 17);
  const extreme = Math.abs(value) >= 1e15 || Math.abs(value) < 1e-4;
  return format(value, { maximumSignificantDigits: digits, notation: extreme ? "scientific" : "standard" });
}

export const percent = (share) => `${Math.round(share * 100)}%`;

export const count = (amount, noun) => `${amount.toLocaleString("en")} ${noun}${amount === 1 ? "" : "s"}`;

/** Text cut in the middle, since names that begin alike often differ at the end. */
export function shorten(text, length) {
  const letters = [...text];
  if (letters.length <= length) return text;
  const tail = Math.floor(length / 3);
  return [...letters.slice(0, Math.max(length - tail - 1, 1)), "…", ...letters.slice(letters.length - tail)].join("");
}

/** A number without the digits that neither it nor its range `low` to `high` gives any meaning. */
export function tidy(value, low, high) {
  if (!value || low === high) return value;
  const digits = 5 + Math.min(Math.max(magnitude(value) - magnitude(high - low), 0), 12);
  return Math.min(Math.max(Number(value.toPrecision(digits)), low), high);
}

/** The first few of `names` as an English list. */
export function listed(names, most) {
  const shown = names.length > most ? [...names.slice(0, most - 1), `${names.length - most + 1} more`] : names;
  return new Intl.ListFormat("en-GB").format(shown);
}

/** ISO 8601 text as milliseconds. Clock times are shown as written, whatever the browser's time zone. */
export const clock = (text) => Date.parse({ date: text, time: `1970-01-01T${text}Z` }[dateKind(text)] ?? `${text}Z`);

/** The type of input that suits ISO 8601 text. */
export const dateKind = (text) => (text.includes("T") ? "datetime-local" : text.includes("-") ? "date" : "time");

/** What to call a model: the names that point at it, or else the one that it was trained under. */
export const title = (model) => model.names.join(", ") || (model.name ?? model.target);

/** Whether the name that a model was trained under has since moved to another. */
export const isReplaced = (model) => model.status === "ready" && model.name && !model.names.length;

export const moment = (milliseconds, options) =>
  new Date(milliseconds).toLocaleString("en-GB", { timeZone: "UTC", ...options });
