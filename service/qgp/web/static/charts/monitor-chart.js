// The drawing of coverage over time: for a few τ, each period's share of outcomes at or below that quantile.

import { svg } from "../shared/dom.js";
import { count, number, percent, sum } from "../shared/format.js";
import { bottomAxis, categoryScale, leftAxis, leftMargin, numberScale } from "./axes.js";

const SHOWN = { 0.05: "low", 0.5: "middle", 0.95: "high" };
const LEAST_ROOM = 16; // pixels for a point; any closer, and the zigzag of small periods fills the chart
const FEW_CHANGES = 12; // of the model; any more get a tick each, and no line
const [TOP, STRIP] = [40, 6]; // where 100% lies, and the height of the marks above it

/** ISO 8601 moments as their days; or, if some share a day, without their year and seconds. */
function shortMoments(moments) {
  const days = moments.map((text) => text.split("T")[0]);
  return new Set(days).size === days.length ? days : moments.map((text) => text.slice(5, 16).replace("T", " "));
}

/** A `title`, and `labels` for the periods. Without a `time`, a file's rows share one moment, so they are counted. */
function periodAxis(periods, time, unit) {
  if (time === null && !unit) {
    const labels = periods.map(({ first_row: first, rows }) => `${first + 1}–${first + rows}`);
    return { title: "Outcomes, in the order of recording", labels };
  }
  const starts = periods.map(({ start }) => start);
  const labels = typeof starts[0] === "string" ? shortMoments(starts) : starts.map((start) => number(start));
  return { title: time === null ? "Day of recording" : `${time}, at the period's start`, labels };
}

/** Runs of `size` periods as one each. A read key gets no coverage for a period of few rows. */
function pooled(periods, size) {
  return Array.from({ length: Math.ceil(periods.length / size) }, (_, place) => {
    const run = periods.slice(place * size, (place + 1) * size);
    const scored = run.filter(({ coverage }) => coverage);
    const share = (level) =>
      sum(scored.map((each) => each.rows * each.coverage[level])) / sum(scored.map((each) => each.rows));
    return {
      ...run[0],
      rows: sum(run.map(({ rows }) => rows)),
      coverage: scored[0]?.coverage.map((_, level) => share(level)),
      isDrifted: run.some(({ status }) => status === "drifted"),
    };
  });
}

/** Where among the periods each later model took over. One with no outcomes yet does so at the very end. */
function changes({ models, model, rows }, periods) {
  const firstRows = models.slice(1).map(({ first_row: row }) => row);
  if (models.length && models.at(-1).model !== model) firstRows.push(rows);
  return firstRows.flatMap((row) => {
    const place = periods.findLastIndex(({ first_row: first }) => first <= row);
    return place < 0 ? [] : place - 0.5 + Math.min((row - periods[place].first_row) / periods[place].rows, 1);
  });
}

/** `time` is the name of the model's time or null, and `unit` the length of a period, if one was chosen. */
export function drawCoverage(report, { time, unit }, width, height) {
  const vertical = (bottom) => {
    const scale = numberScale(0, 1, bottom, TOP, 40);
    return { ...scale, ticks: scale.ticks.map(({ value }) => ({ value, text: percent(value) })) };
  };
  const [left, right] = [leftMargin(vertical(height)), width - 2];
  const periods = pooled(report.periods, Math.ceil((report.periods.length * LEAST_ROOM) / (right - left)));
  const { title, labels } = periodAxis(periods, time, unit);
  const x = categoryScale(labels, left, right);
  const frame = { width, height, left, right, bottom: height - (x.angle ? 104 : 42) };
  const y = vertical(frame.bottom);

  const strip = {
    class: "drifted",
    y: TOP - 2 * STRIP,
    width: (right - left) / periods.length - 2,
    height: STRIP,
    rx: 3,
  };
  const drifts = periods.flatMap(({ isDrifted }, place) =>
    isDrifted ? svg("rect", { ...strip, x: x.at(place - 0.5) + 1 }) : [],
  );
  const marks = changes(report, periods).map((place, _, all) => {
    const top = all.length > FEW_CHANGES ? frame.bottom - STRIP : TOP;
    return svg("path", { class: "change", d: `M${x.at(place)},${top}V${frame.bottom}` });
  });
  const traces = Object.entries(SHOWN).map(([level, kind]) => {
    const index = report.tau.indexOf(Number(level));
    const points = periods.flatMap(({ coverage, rows }, place) => {
      if (!coverage) return [];
      const text = `${labels[place]}: ${percent(coverage[index])} of ${count(rows, "row")}`;
      return { cx: x.at(place), cy: y.at(coverage[index]), text };
    });
    const line = points.map(({ cx, cy }, place) => `${place ? "L" : "M"}${cx},${cy}`).join("");
    const dots = points.map(({ cx, cy, text }) => svg("circle", { cx, cy, r: 3.5 }, svg("title", {}, text)));
    const claim = svg("path", { class: "claim", d: `M${left},${y.at(report.claimed.coverage[index])}H${right}` });
    return svg("g", { class: `trace ${kind}` }, claim, svg("path", { d: line }), ...dots);
  });
  return svg(
    "svg",
    { role: "img", "aria-label": "Coverage over time" },
    leftAxis(y, "Outcomes at or below the quantile", frame),
    bottomAxis(x, title, frame),
    ...drifts,
    ...marks,
    ...traces,
  );
}
