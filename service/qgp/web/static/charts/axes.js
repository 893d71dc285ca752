// Scales and axes for the SVG charts. A scale has `at(value)` in pixels, `ticks` and `text(value)`, which is exact.

import { svg } from "../shared/dom.js";
import { moment, number, shorten } from "../shared/format.js";

const DAY = 86_400_000;
const TIME_STEPS = [1, 5, 15, 60, 300, 900, 3600, 10_800, 21_600, 86_400, 172_800, 604_800, 1_209_600];
const LETTER = 7; // the rough width of a character, in pixels
const LINE = 13; // the room that a line of a label needs
const ruler = document.createElement("canvas").getContext("2d");

function textWidth(text, font = "12px") {
  ruler.font = `${font} ${getComputedStyle(document.body).fontFamily}`;
  return ruler.measureText(text).width;
}

function fitted(text, width) {
  let length = Math.min([...text].length, Math.ceil(width / 3));
  while (length > 2 && textWidth(shorten(text, length)) > width) length -= 1;
  return shorten(text, length);
}

function line(low, high, start, end) {
  return {
    at: (value) => start + ((value - low) / (high - low)) * (end - start),
    value: (pixel) => low + ((pixel - start) / (end - start)) * (high - low),
  };
}

function multiples(step, low, high) {
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, index) => (first + index) * step);
}

function roundStep(rough) {
  const power = 10 ** Math.floor(Math.log10(rough));
  return power * [1, 2, 5, 10].find((factor) => factor * power * 1.3 >= rough);
}

/** The range with a margin on each side, and some width even if it is a single value. */
export function padded(low, high, share) {
  const margin = (high - low) * share || Math.abs(low) * 0.05 || 1;
  return [low - margin, high + margin];
}

export function numberScale(low, high, start, end, spacing) {
  const step = roundStep((high - low) / Math.max(Math.abs(end - start) / spacing, 2));
  return {
    ...line(low, high, start, end),
    ticks: multiples(step, low, high).map((value) => ({ value, text: number(value, step) })),
    text: (value) => number(value),
  };
}

export function timeScale(low, high, start, end) {
  const rough = (high - low) / Math.max((end - start) / 80, 3);
  const step = 1000 * TIME_STEPS.find((seconds) => seconds * 1000 >= rough);
  const time = { hour: "2-digit", minute: "2-digit", second: step < 60_000 ? "2-digit" : undefined };
  const undated = low > -DAY && high < 2 * DAY; // times of day with no date sit on the first day of 1970
  let values, style;
  if (step) {
    values = multiples(step, low, high);
    style = (value) => (undated || value % DAY ? time : { day: "numeric", month: "short" });
  } else {
    const months =
      [1, 2, 3, 4, 6].find((size) => size * 31 * DAY >= rough) ?? 12 * Math.ceil(roundStep(rough / 365 / DAY));
    const index = (value) => (new Date(value).getUTCFullYear() - 2000) * 12 + new Date(value).getUTCMonth();
    values = multiples(months, index(low), index(high)).map((month) => Date.UTC(2000, month));
    style = () => ({ month: months < 12 ? "short" : undefined, year: "numeric" });
  }
  return {
    ...line(low, high, start, end),
    ticks: values.filter((value) => value >= low).map((value) => ({ value, text: moment(value, style(value)) })),
    text(value) {
      const timeStyle = value % 60_000 ? "medium" : undated || value % DAY ? "short" : undefined;
      return moment(value, { dateStyle: undated ? undefined : "medium", timeStyle });
    },
  };
}

/** Categories sit at 0, 1, 2 ... Names that do not fit side by side stand at an `angle`, and then thin out. */
export function categoryScale(levels, start, end) {
  const room = (end - start) / levels.length;
  const crowded = room < 90 && levels.some((level) => textWidth(level) > room - LETTER);
  const angle = !crowded ? 0 : room > 3 * LINE ? 45 : 90;
  const ticks = levels.map((level, value) => ({ value, text: fitted(level, angle ? 80 : room - LETTER) }));
  return {
    ...line(-0.5, levels.length - 0.5, start, end),
    ticks: ticks.filter(({ value }) => !angle || value % Math.ceil(LINE / room) === 0),
    text: (value) => shorten(levels[value], 24),
    angle,
  };
}

/** The room that a scale's labels need to its left. */
export const leftMargin = (scale) => 12 + Math.max(...scale.ticks.map((tick) => textWidth(tick.text)));

export function bottomAxis(scale, title, { width, height, bottom }) {
  const ticks = scale.ticks.flatMap(({ value, text }) => {
    const [x, y, half] = [scale.at(value), bottom + 18, textWidth(text) / 2];
    if (scale.angle) {
      const transform = `translate(${x + 4} ${bottom + 8}) rotate(${-scale.angle})`;
      return svg("text", { "text-anchor": "end", transform }, text);
    }
    return x < half || x + half > width ? [] : svg("text", { x, y, "text-anchor": "middle" }, text);
  });
  const label = { class: "label", x: width / 2, y: height - 4, "text-anchor": "middle" };
  return svg("g", {}, ...ticks, svg("text", label, fitted(title, width)));
}

export function leftAxis(scale, title, { width, left, right }) {
  const ticks = scale.ticks.flatMap(({ value, text }) => [
    svg("line", { class: "rule", x1: left, x2: right, y1: scale.at(value), y2: scale.at(value) }),
    svg("text", { x: left - 8, y: scale.at(value) + 4, "text-anchor": "end" }, text),
  ]);
  return svg("g", {}, ...ticks, svg("text", { class: "label", x: 0, y: 12 }, fitted(title, width)));
}

/** Text beside `x`, pushed back inside the chart where it would stick out. */
export function readout(text, x, y, width) {
  const half = textWidth(text, "600 13px") / 2 + 2;
  return svg(
    "text",
    { class: "readout", x: Math.max(Math.min(x, width - half), half), y, "text-anchor": "middle" },
    text,
  );
}
