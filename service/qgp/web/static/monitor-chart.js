// The drawing of coverage over time: for a few τ, each period's share of outcomes at or below that quantile.

import { bottomAxis, categoryScale, leftAxis, leftMargin, numberScale } from "./axes.js";
import { svg } from "./dom.js";
import { count, number, percent } from "./format.js";

const SHOWN = { 0.05: "low", 0.5: "middle", 0.95: "high" };

/** ISO 8601 moments as their days; or, if some share a day, without their year and seconds. */
function shortMoments(moments) {
  const days = moments.map((text) => text.split("T")[0]);
  return new Set(days).size === days.length ? days : moments.map((text) => text.slice(5, 16).replace("T", " "));
}

/** A `title`, and `labels` for the periods. Without a `time`, a file's rows share one moment, so they are counted. */
export function periodAxis(periods, time, unit) {
  if (time === null && !unit) {
    const labels = periods.map(({ first_row: first, rows }) => `${first + 1}–${first + rows}`);
    return { title: "Outcomes, in the order of recording", labels };
  }
  const starts = periods.map(({ start }) => start);
  const labels = typeof starts[0] === "string" ? shortMoments(starts) : starts.map((start) => number(start));
  return { title: time === null ? "Day of recording" : `${time}, at the period's start`, labels };
}

export function drawCoverage({ tau, periods, claimed }, { title, labels }, width, height) {
  const vertical = (bottom) => {
    const scale = numberScale(0, 1, bottom, 26, 40);
    return { ...scale, ticks: scale.ticks.map(({ value }) => ({ value, text: percent(value) })) };
  };
  const [left, right] = [leftMargin(vertical(height)), width - 2];
  const x = categoryScale(labels, left, right);
  const frame = { width, height, left, right, bottom: height - (x.angle ? 104 : 42) };
  const y = vertical(frame.bottom);

  const room = (right - left) / periods.length;
  const box = { class: "drifted", y: y.at(1), width: room, height: y.at(0) - y.at(1) };
  const drifts = periods.flatMap(({ status }, place) =>
    status === "drifted" ? svg("rect", { ...box, x: x.at(place - 0.5) }) : [],
  );
  const traces = Object.entries(SHOWN).map(([level, kind]) => {
    const index = tau.indexOf(Number(level));
    const places = periods.map(({ coverage }, place) => [x.at(place), y.at(coverage[index])]);
    const dots = periods.map((period, place) => {
      const text = `${labels[place]}: ${percent(period.coverage[index])} of ${count(period.rows, "row")}`;
      return svg("circle", { cx: places[place][0], cy: places[place][1], r: 3.5 }, svg("title", {}, text));
    });
    const claim = svg("path", { class: "claim", d: `M${left},${y.at(claimed.coverage[index])}H${right}` });
    return svg("g", { class: `trace ${kind}` }, claim, svg("path", { d: `M${places.join("L")}` }), ...dots);
  });
  return svg(
    "svg",
    { role: "img", "aria-label": "Coverage over time" },
    ...drifts,
    leftAxis(y, "Outcomes at or below the quantile", frame),
    bottomAxis(x, title, frame),
    ...traces,
  );
}
