// The card around the fan chart: which feature runs across it, and the τ that is drawn on it.

import { call } from "./api.js";
import { attempt, latest, option, template } from "./dom.js";
import { drawFan } from "./fan-chart.js";
import { percent } from "./format.js";
import { LEVELS } from "./selection.js";

export function fanCard(selection, firstProfile) {
  const ui = template("fan");
  const { model, features } = selection;
  const nextRequest = latest();
  let data, chart, pointed;

  const load = () =>
    attempt(ui.error, async () => {
      const signal = nextRequest();
      const feature = features.find(({ name }) => name === ui.feature.value);
      let profile = data?.profile ?? firstProfile;
      ui.chart.classList.add("stale");
      if (profile.feature !== feature.name) {
        profile = await call("GET", `models/${model.id}/profile`, { query: { feature: feature.name }, signal });
      }
      const rows = profile.grid.map((cell) => ({ ...selection.row, [feature.name]: cell }));
      const { quantiles } = await selection.quantiles(rows, LEVELS, signal);
      data = { profile, feature, quantiles, target: model.target };
      pointed = undefined;
      ui.title.textContent = `${model.target} by ${feature.name}`;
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
    if (!chart) return;
    chart.mark(tau, pointed);
    const sentences = [`${percent(tau)} of outcomes fall at or below the orange line. Drag it, or the slider.`];
    if (features.length > 1) {
      sentences.push(
        "The other columns are held at their values under “One row”, so the dots may spread wider than the fan.",
      );
    }
    if (data.feature.levels.length > data.profile.grid.length) {
      sentences.push(`Only the ${data.profile.grid.length} most common categories are drawn.`);
    }
    ui.note.textContent = sentences.join(" ");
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
