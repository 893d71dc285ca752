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

/** An answer, to three digits or as many more as its distribution's `spread` calls for. Null is a τ never reached. */
export function amount(value, spread) {
  if (value === null) return "never";
  if (Math.abs(value) <= spread * 1e-9) return "0";
  return number(value, Math.min(Math.abs(value), spread) / 100);
}

export const percent = (share) => `${Math.round(share * 100)}%`;

export const count = (many, noun) => `${many.toLocaleString("en")} ${noun}${many === 1 ? "" : "s"}`;

export const sum = (values) => values.reduce((total, value) => total + value, 0);

export const mean = (values) => sum(values) / values.length;

export const loss = (value) => number(value, Math.abs(value) / 100);

/** The shares of rows at or below the range's ends and the median, from their scores at the levels `tau`. */
export const coverageCells = (tau, { coverage }) =>
  [0.05, 0.5, 0.95].map((level) => percent(coverage[tau.indexOf(level)]));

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

/** ISO 8601 text as milliseconds. Clock times are shown as written, whatever their offset or the browser's. */
export function clock(text) {
  if (!text.includes("-")) return Date.parse(`1970-01-01T${text}Z`);
  return Date.parse(text.includes("T") ? text.replace(/([+-][\d:]+|Z)?$/, "Z") : text);
}

/** ISO 8601 text as people write it: with a space for the T, and no seconds that are zero. */
export const plainDate = (text) => text.replace("T", " ").replace(/(\d\d:\d\d):00$/, "$1");

const UNITS = { P1D: "day", P7D: "week", P1M: "month", P3M: "quarter", P12M: "year", PT1H: "hour", PT1M: "minute" };

/** The feature that stands for a model's time, or null. Of several columns, the first takes a whole moment. */
export const timeOf = (model) => [model.time].flat()[0];

export const timeName = (model) => [model.time].flat().join(", ");

/** What one step of a model's time is called. */
export const stepName = (model) => UNITS[model.step] ?? "step";

/** A moment of a model's time, with as much of the calendar as its step calls for. A `brief` day has no year. */
export function stepText(model, cell, brief = false) {
  if (typeof cell !== "string") return number(cell);
  const isMonthly = /^P\d+M$/.test(model.step);
  const day = isMonthly
    ? { year: "numeric" }
    : { weekday: "short", day: "numeric", year: brief ? undefined : "numeric" };
  const date = moment(clock(cell), { ...day, month: "short" }).replace(",", "");
  const time = cell.match(/T(\d\d:\d\d(?::(?!00(?!\.))[\d.]+)?)/)?.[1];
  return time && !isMonthly ? `${date}, ${time}` : date;
}

/** A moment of the server's, on the user's own clock. */
export const when = (text) => new Date(text).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });

export const created = (model) => when(model.created_at);

export const usedFeatures = (model) => model.features.filter(({ type }) => type !== "ignored").map(({ name }) => name);

/** "a = 1", cut to fit in a sentence. */
export function setting(name, cell) {
  const text = String(cell ?? "(missing)");
  return `${shorten(name, 30)} = ${shorten(/^[\d-]{10}T/.test(text) ? plainDate(text) : text, 30)}`;
}

/** As `setting`, for a cell of a model's row, where an empty group stands for a new one. */
export const rowSetting = (model, name, cell) =>
  cell === null && model.group?.includes(name) ? `a new ${shorten(name, 30)}` : setting(name, cell);

/** What to call a model: the names that point at it, or else what it predicts. Never a name that another may hold. */
export const title = (model) => model.names.join(", ") || model.target;

export const moment = (milliseconds, options) =>
  new Date(milliseconds).toLocaleString("en-GB", { timeZone: "UTC", ...options });
