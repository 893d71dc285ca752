// The drawing of a fan: bands of quantiles over the training rows.

import { LETTER, bottomAxis, categoryScale, leftAxis, numberScale, padded, readout, timeScale } from "./axes.js";
import { svg } from "./dom.js";
import { clock } from "./format.js";
import { LEVELS, atLevel } from "./selection.js";

const BANDS = [0.05, 0.1, 0.25];
const HALF_BOX = 0.34; // of the room that a category has
const GOLDEN = 0.618034; // its multiples scatter evenly, and the same way at every redraw

const nearest = (values, wanted) =>
  values.reduce((best, value, index) => (Math.abs(value - wanted) < Math.abs(values[best] - wanted) ? index : best), 0);

const isDiscrete = ({ feature, profile }) => feature.type === "category" || profile.grid.length === 1;

/** The scale across the chart, and the positions on it of the grid and of the training rows. */
function across(data, left, right) {
  const { feature, profile } = data;
  if (isDiscrete(data)) {
    const jitter = (index) => (((index * GOLDEN) % 1) - 0.5) * 1.7 * HALF_BOX;
    return {
      x: categoryScale(profile.grid.map(String), left, right),
      grid: profile.grid.map((_, index) => index),
      points: profile.x.map((cell, index) => profile.grid.indexOf(cell) + jitter(index)),
    };
  }
  const [read, scale] = feature.type === "datetime" ? [clock, timeScale] : [Number, numberScale];
  const grid = profile.grid.map(read);
  return { x: scale(...padded(grid[0], grid.at(-1), 0.012), left, right, 90), grid, points: profile.x.map(read) };
}

/** Returns the `root` element, `mark(tau, index)` to draw one quantile, and the inverses that dragging needs. */
export function drawFan(data, width, height) {
  const { feature, profile, quantiles, target, row } = data;
  const bandEnds = quantiles.flatMap((own) => [atLevel(own, BANDS[0]), atLevel(own, 1 - BANDS[0])]);
  const heights = [...profile.y, ...bandEnds];
  const range = padded(Math.min(...heights), Math.max(...heights), 0.06);
  const top = 26;
  const vertical = (bottom) => numberScale(...range, bottom, top, 55);

  const left = 12 + LETTER * Math.max(...vertical(height).ticks.map((tick) => tick.text.length));
  const right = width - 2;
  const { x, grid, points } = across(data, left, right);
  const frame = { width, height, left, right, bottom: height - (x.slanted ? 100 : 42) };
  const y = vertical(frame.bottom);

  // A number or a date gives one run of vertices; each category gives a flat run of its own.
  const runs = isDiscrete(data)
    ? grid.map((at, index) => [
        [at - HALF_BOX, index],
        [at + HALF_BOX, index],
      ])
    : [grid.map((at, index) => [at, index])];
  const level = (index, tau) => y.at(atLevel(quantiles[index], tau));
  const vertices = (run, tau) => run.map(([at, index]) => `${x.at(at).toFixed(1)},${level(index, tau).toFixed(1)}`);
  const curve = (tau) => runs.map((run) => `M${vertices(run, tau).join("L")}`).join("");
  const band = (tau) =>
    runs.map((run) => `M${[...vertices(run, tau), ...vertices(run, 1 - tau).reverse()].join("L")}Z`).join("");

  const crowd = points.length > 400;
  const radius = crowd ? (width < 500 ? 1.2 : 2) : 2.5; // on a phone, larger dots would hide the fan
  const dots = points.map((at, index) => {
    const kind = profile.group === null || profile.groups[index] === row[profile.group] ? "point" : "point other";
    return svg("circle", { class: kind, cx: x.at(at), cy: y.at(profile.y[index]), r: radius });
  });
  const chosen = svg("path", { class: "chosen" });
  const pointer = svg("g");
  const root = svg(
    "svg",
    { role: "img", "aria-label": `Quantiles of ${target} by ${feature.name}, over the training rows` },
    leftAxis(y, target, frame),
    bottomAxis(x, feature.name, frame),
    svg("clipPath", { id: "plot" }, svg("rect", { x: left, y: top, width: right - left, height: frame.bottom - top })),
    svg(
      "g",
      { "clip-path": "url(#plot)", class: crowd && "crowd" },
      ...BANDS.map((tau) => svg("path", { class: "band", d: band(tau) })),
      ...dots,
      svg("path", { class: "median", d: curve(0.5) }),
      chosen,
    ),
    pointer,
  );

  function mark(tau, index) {
    chosen.setAttribute("d", curve(tau));
    pointer.replaceChildren();
    if (index === undefined) return;
    const [cx, cy] = [x.at(grid[index]), Math.min(Math.max(level(index, tau), top), frame.bottom)];
    pointer.append(
      svg("line", { class: "cursor", x1: cx, x2: cx, y1: top, y2: frame.bottom }),
      svg("circle", { class: "knob", cx, cy, r: 5 }),
      readout(`${y.text(atLevel(quantiles[index], tau))} at ${x.text(grid[index])}`, cx, cy - 13, width),
    );
  }

  return {
    root,
    mark,
    indexAt: (pixel) => nearest(grid, x.value(pixel)),
    levelAt: (index, pixel) => LEVELS[nearest(quantiles[index], y.value(pixel))],
  };
}
