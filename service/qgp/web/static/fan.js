// The card around the fan chart: which feature runs across it, and the τ that is drawn on it.

import { call } from "./api.js";
import { attempt, latest, option, template } from "./dom.js";
import { drawFan } from "./fan-chart.js";
import { clock, dateKind, listed, moment, percent, shorten } from "./format.js";
import { LEVELS } from "./selection.js";

const setting = (name, cell) => `${shorten(name, 30)} = ${shorten(String(cell ?? "(missing)"), 30)}`;

const DAY = 86_400_000;

/** The weekday and the time of day that all of the fan's dates share, though the dots do not. */
function still(grid) {
  const [first, step] = [clock(grid[0]), clock(grid[1] ?? grid[0]) - clock(grid[0])];
  if (!step || step % DAY) return "";
  const weekday = step % (7 * DAY) ? "" : ` a ${moment(first, { weekday: "long" })}`;
  return weekday + (dateKind(grid[0]) === "date" ? "" : ` at ${moment(first, { timeStyle: "short" })}`);
}

/** What the fan is a slice of, and what it leaves out. */
function caveats({ feature, profile, row }) {
  const held = Object.keys(row).filter((name) => name !== feature.name);
  const values = listed(held.map((name) => setting(name, row[name])), 4);
  const when = feature.type === "datetime" && still(profile.grid);
  return [
    held.length && `The fan is for ${values}, as set under “One row”. Other kinds of rows may lie outside it.`,
    when && `Every date on the fan is${when}.`,
    feature.levels.length > profile.grid.length && `Only the ${profile.grid.length} most common categories are drawn.`,
  ].filter(Boolean);
}

export function fanCard(selection, firstProfile) {
  const ui = template("fan");
  const { model, features } = selection;
  const nextRequest = latest();
  let data, chart, pointed;

  const load = () =>
    attempt(ui.error, async () => {
      const signal = nextRequest();
      const { row } = selection;
      const feature = features.find(({ name }) => name === ui.feature.value);
      let profile = data?.profile ?? firstProfile;
      ui.chart.classList.add("stale");
      if (profile.feature !== feature.name) {
        profile = await call("GET", `models/${model.id}/profile`, { query: { feature: feature.name }, signal });
      }
      const rows = profile.grid.map((cell) => ({ ...row, [feature.name]: cell }));
      const { quantiles } = await selection.quantiles(rows, LEVELS, signal);
      data = { profile, feature, quantiles, row, target: model.target };
      pointed = undefined;
      ui.title.textContent = `${model.target} by ${feature.name}`;
      ui.rows.textContent = profile.group === null ? "Training rows" : setting(profile.group, row[profile.group]);
      ui.others.hidden = profile.group === null;
      ui.caveats.textContent = caveats(data).join(" ");
      ui.chart.classList.remove("stale");
      draw();
    });

  function draw() {
    if (!data || !ui.chart.clientWidth) return;
    chart = drawFan(data, ui.chart.clientWidth, ui.chart.clientHeight);
    ui.chart.replaceChildren(chart.root);
    mark();
  }

  function mark() {
    const { tau } = selection;
    ui.tau.value = tau;
    ui.level.textContent = `τ = ${tau.toFixed(2)}`;
    ui.note.textContent = `${percent(tau)} of outcomes fall at or below the orange line. Drag it, or the slider.`;
    chart?.mark(tau, pointed);
  }

  ui.chart.onpointerdown = ui.chart.onpointermove = (event) => {
    if (!chart) return;
    const box = ui.chart.getBoundingClientRect();
    pointed = chart.indexAt(event.clientX - box.left);
    // A finger on the chart reads it or scrolls the page; only a mouse or a pen drags τ.
    if (event.buttons === 1 && event.pointerType !== "touch") {
      selection.change("tau", chart.levelAt(pointed, event.clientY - box.top));
    } else mark();
  };
  ui.chart.onpointerleave = (event) => {
    if (event.pointerType !== "touch") pointed = undefined;
    mark();
  };
  ui.tau.oninput = () => selection.change("tau", ui.tau.valueAsNumber);
  ui.feature.append(...features.map((feature) => option(feature.name)));
  ui.feature.value = firstProfile.feature;
  ui.feature.onchange = load;
  ui.chooser.hidden = features.length < 2;
  selection.addEventListener("tau", mark);
  if (features.length > 1) selection.addEventListener("row", load);
  new ResizeObserver(draw).observe(ui.chart);
  mark();
  load();
  return ui.root;
}
