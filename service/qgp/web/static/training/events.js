// Which column says whether a row's duration has ended, and which of its values mean so. The form shows each guess.

const ENDED =
  /^(closed|resolved|solved|fixed|done|completed?|finished|ended|dead|died|converted|churned|relapsed|event)$/;
const GOING = /^(open|opened|pending|waiting|active|ongoing|running|progress|unresolved|alive|censored)$/;
const DURATION = /^((second|minute|hour|day|week|month|year)s?|secs|mins|hrs|time|duration|tenure|wait)$/;
const [YES, NO] = [/^(1|true|yes)$/i, /^(0|false|no)$/i];

const words = (text) =>
  text
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .toLowerCase()
    .split(/[^a-z]+/);
const says = (pattern, text) => words(text).some((word) => pattern.test(word));

export const valuesOf = ({ values = [] }) => values.map(String);

const isFlag = (column) => valuesOf(column).every((value) => YES.test(value) || NO.test(value));

/** Whether its values are words such as "open" and "closed". */
export const isStatus = (column) =>
  [ENDED, GOING].every((pattern) => valuesOf(column).some((value) => says(pattern, value)));

/** Whether it is a status, or a yes or no with a name such as "closed". */
export const looksLikeEvent = (column) =>
  isStatus(column) ||
  (valuesOf(column).length === 2 && isFlag(column) && (says(ENDED, column.name) || says(GOING, column.name)));

export const looksLikeDuration = (name) => says(DURATION, name);

/** The values that seem to mean "ended". In a column called "open" or "censored", that is the no. */
export function likelyEnded(column) {
  if (!isFlag(column)) return valuesOf(column).filter((value) => says(ENDED, value) && !words(value).includes("not"));
  return valuesOf(column).filter((value) => (says(GOING, column.name) ? NO : YES).test(value));
}

/** Whether these are just the values that the server takes for "ended" by itself. */
export const isUsual = (column, ended) =>
  isFlag(column) && valuesOf(column).every((value) => YES.test(value) === ended.includes(value));
