// The drawing of a fan: bands of quantiles over the training rows.

import { bottomAxis, categoryScale, leftAxis, leftMargin, numberScale, padded, readout, timeScale } from "./axes.js";
import { svg } from "../shared/dom.js";
import { amount, clock } from "../shared/format.js";
import { LEVELS, atLevel, spreadOf } from "./levels.js";

const BANDS = [0.05, 0.1, 0.25];
const HALF_BOX = 0.34; // of the room that a category has
const GOLDEN = 0.618034; // its multiples scatter evenly, and the same way at every redraw
const CROWD = 400; // more dots than this would hide the fan, so they are drawn fainter

const nearest = (values, wanted) =>
  values.reduce((best, value, index) => (Math.abs(value - wanted) < Math.abs(values[best] - wanted) ? index : best), 0);

/** The scale across the chart, the positions on it of the grid and of the rows, and the fan's runs of vertices. */
function across(fan, left, right) {
  const box = (at, index, half) => [-half, half].map((side) => [at + side, index]);
  if (fan.type === "category") {
    const jitter = (index) => (((index * GOLDEN) % 1) - 0.5) * 1.7 * HALF_BOX;
    return {
      x: categoryScale(fan.grid.map(String), left, right),
      grid: fan.grid.map((_, index) => index),
      points: fan.x.map((cell, index) => fan.grid.indexOf(cell) + jitter(index)),
      runs: fan.grid.map((_, index) => box(index, index, HALF_BOX)),
    };
  }
  const [read, scale] = fan.type === "datetime" ? [clock, timeScale] : [Number, numberScale];
  const [grid, points] = [fan.grid.map(read), fan.x.map(read)];
  const [low, high] = padded(Math.min(grid[0], ...points), Math.max(grid.at(-1), ...points), 0.012);
  const vertices = grid.map((at, index) => [at, index]);
  const runs = (fan.lengths ?? [grid.length]).map((length) => vertices.splice(0, length));
  const widened = (run) => (run.length > 1 ? run : box(...run[0], (high - low) / 200));
  return { x: scale(low, high, left, right, 90), grid, points, runs: runs.map(widened) };
}

/** The training rows: as a line, or as dots of which those unlike the fan are hollow. */
function drawRows({ joined, alike = [], open = [] }, places, width) {
  if (joined && places.length) return [svg("path", { class: "history", d: `M${places.join("L")}` })];
  const solid = places.filter((_, index) => alike[index] ?? true).length;
  return places.map(([cx, cy], index) => {
    const own = alike[index] ?? true;
    const crowd = (own ? solid : places.length) > CROWD;
    const r = crowd ? (width < 500 ? 1.2 : 2) : 2.5;
    const kind = `point ${own ? "" : "other"} ${crowd ? "crowd" : ""}`;
    if (open[index])
      return svg("path", { class: kind, d: `M${cx - r - 1},${cy + r}H${cx + r + 1}L${cx},${cy - r - 1}Z` });
    return svg("circle", { class: kind, cx, cy, r });
  });
}

/** The levels that a chart must have room for, to show the bands and this τ. */
export const reach = (tau) => [Math.min(tau, BANDS[0]), Math.max(tau, 1 - BANDS[0])];

/**
 * `fan` has a `target`, and the `name` and `type` of what runs across; a `grid` of cells with their `quantiles`;
 * and training rows `x` and `y`. Those may be `joined`, or be marked as `alike` the fan or as `open` (censored).
 * With `lengths`, the grid falls into so many separate fans.
 * Returns the `root` element, `mark(tau, index)` to draw one quantile, and the inverses that dragging needs.
 */
export function drawFan(fan, ends, width, height) {
  const { quantiles, target, name } = fan;
  // A band whose level is never reached ends at the last level that is. Rows still open far above would squash it.
  const reached = (own, tau) => atLevel(own, tau) ?? own.findLast((value) => value !== null) ?? Infinity;
  const isEndless = quantiles.some((own) => own.includes(null));
  const rows = fan.y.filter((_, index) => !(isEndless && fan.open?.[index]));
  const heights = [...rows, ...quantiles.flatMap((own) => ends.map((tau) => reached(own, tau)))].filter(
    Number.isFinite,
  );
  const range = heights.length ? padded(Math.min(...heights), Math.max(...heights), 0.06) : [0, 1];
  const top = 26;
  const vertical = (bottom) => numberScale(...range, bottom, top, 55);

  const [left, right] = [leftMargin(vertical(height)), width - 2];
  const { x, grid, points, runs } = across(fan, left, right);
  const frame = { width, height, left, right, bottom: height - (x.angle ? 104 : 42) };
  const y = vertical(frame.bottom);

  // While the line is dragged, the scale stands still and the line stops at the edge.
  const valueAt = (index, tau) => atLevel(quantiles[index], tau) ?? Infinity;
  const inFrame = (value) => Math.min(Math.max(y.at(value), top), frame.bottom);
  const level = (index, tau) => inFrame(reached(quantiles[index], tau));
  const vertices = (run, tau) => run.map(([at, index]) => `${x.at(at).toFixed(1)},${level(index, tau).toFixed(1)}`);
  function line(run, tau) {
    const isDrawn = run.map(([, index]) => valueAt(index, tau) < Infinity);
    return vertices(run, tau).map((vertex, place) => (isDrawn[place] ? (isDrawn[place - 1] ? "L" : "M") + vertex : ""));
  }
  const curve = (tau) => runs.flatMap((run) => line(run, tau)).join("");
  const band = (tau) =>
    runs.map((run) => `M${[...vertices(run, tau), ...vertices(run, 1 - tau).reverse()].join("L")}Z`).join("");

  const [chosen, grip, pointer] = [svg("path", { class: "chosen" }), svg("path", { class: "grip" }), svg("g")];
  const root = svg(
    "svg",
    { role: "img", "aria-label": `Quantiles of ${target} by ${name}, over the training rows` },
    leftAxis(y, target, frame),
    bottomAxis(x, name, frame),
    ...BANDS.map((tau) => svg("path", { class: "band", d: band(tau) })),
    ...drawRows(
      fan,
      points.map((at, index) => [x.at(at), inFrame(fan.y[index])]),
      width,
    ),
    svg("path", { class: "median", d: curve(0.5) }),
    chosen,
    pointer,
    grip,
  );

  function mark(tau, index) {
    for (const path of [chosen, grip]) path.setAttribute("d", curve(tau));
    pointer.replaceChildren();
    if (index === undefined) return;
    const [cx, cy, own] = [x.at(grid[index]), level(index, tau), quantiles[index]];
    const value = amount(atLevel(own, tau), spreadOf(own));
    pointer.append(
      svg("line", { class: "cursor", x1: cx, x2: cx, y1: top, y2: frame.bottom }),
      svg("circle", { class: "knob", cx, cy, r: 5 }),
      readout(`${value} at ${x.text(grid[index])}`, cx, cy - 13, width),
    );
  }

  return {
    root,
    mark,
    indexAt: (pixel) => nearest(grid, x.value(pixel)),
    levelAt: (index, pixel) =>
      LEVELS[
        nearest(
          LEVELS.map((tau) => valueAt(index, tau)),
          y.value(pixel),
        )
      ],
  };
}
