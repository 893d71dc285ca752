// One typed row, and its whole distribution.

import { bottomAxis, numberScale, padded, readout } from "./axes.js";
import { attempt, html, latest, option, showWarnings, svg, template } from "./dom.js";
import { clock, dateKind, listed, number, percent } from "./format.js";

const STEPS = 500;
const LEVELS = Array.from({ length: STEPS - 1 }, (_, index) => (index + 1) / STEPS);
const quantile = (quantiles, tau) => quantiles[Math.round(tau * STEPS) - 1];

const range = ({ type, low, high }) =>
  [low, high].map((end) => (type === "number" ? number(end) : end.replace("T", " "))).join(" to ");

function field(feature) {
  const label = html("label", {}, feature.name);
  if (feature.type === "category") {
    const select = html("select", {}, ...feature.levels.map(option), html("option", { value: "" }, "(missing)"));
    select.value = feature.typical ?? "";
    label.append(select);
  } else {
    const type = feature.type === "number" ? "number" : dateKind(feature.typical);
    const title = `Training had ${range(feature)}`;
    label.append(html("input", { type, title, value: feature.typical, step: "any", placeholder: "missing" }));
  }
  return label;
}

const cell = (input) => (input.value === "" ? null : input.type === "number" ? input.valueAsNumber : input.value);

/** The share of the distribution at or below `value`, read between the quantiles. */
function shareBelow(quantiles, value) {
  const above = quantiles.findIndex((item) => item > value);
  if (above <= 0) return above ? LEVELS.at(-1) : LEVELS[0];
  const [low, high] = [quantiles[above - 1], quantiles[above]];
  return LEVELS[above - 1] + (value - low) / (high - low) / STEPS;
}

/** A histogram rather than a curve, so that a spike such as zero shows at its true weight. */
function drawDistribution(quantiles, tau, target, width, height) {
  const [top, bottom] = [22, height - 42];
  const x = numberScale(...padded(quantile(quantiles, 0.004), quantile(quantiles, 0.996), 0.03), 0, width, 100);
  const bins = Math.round(width / 12);
  const step = width / bins;
  const shares = Array.from({ length: bins + 1 }, (_, edge) => shareBelow(quantiles, x.value(edge * step)));
  const masses = shares.slice(1).map((share, bin) => share - shares[bin]);
  const chosen = quantile(quantiles, tau);
  const marker = x.at(chosen);
  const bars = masses.map((mass, bin) => {
    const tall = (mass / Math.max(...masses)) * (bottom - top - 6);
    const kind = (bin + 0.5) * step <= marker ? "bin below" : "bin";
    return svg("rect", { class: kind, x: bin * step + 1, y: bottom - tall, width: step - 2, height: tall, rx: 2 });
  });
  return svg(
    "svg",
    { role: "img", "aria-label": `The distribution of ${target} for this row` },
    ...bars,
    svg("line", { class: "rule", x1: 0, x2: width, y1: bottom, y2: bottom }),
    bottomAxis(x, target, { width, height, bottom }),
    svg("line", { class: "chosen", x1: marker, x2: marker, y1: top, y2: bottom }),
    readout(`${percent(tau)} at or below ${x.text(chosen)}`, marker, 13, width),
  );
}

export function rowCard(selection) {
  const ui = template("row");
  const { model, features } = selection;
  const nextRequest = latest();
  let quantiles, timer;

  const load = () =>
    attempt(ui.error, async () => {
      ui.chart.classList.add("stale");
      const reply = await selection.quantiles([selection.row], LEVELS, nextRequest());
      [quantiles] = reply.quantiles;
      const [low, median, high] = [0.05, 0.5, 0.95].map((tau) => quantile(quantiles, tau));
      const bold = (value) => html("strong", {}, number(value, (high - low) / 100));
      ui.answer.replaceChildren(`Nine times in ten, ${model.target} is between `, bold(low), " and ", bold(high));
      ui.answer.append(". The median is ", bold(median), ".");
      // Warnings without rows concern the chart's own extreme τ, not what was typed.
      showWarnings(ui.warnings, reply.warnings.filter((warning) => warning.rows?.length).map(reworded));
      ui.chart.classList.remove("stale");
      draw();
    });

  /** The server words its warnings for a table. For one row, the range that was missed says more. */
  function reworded(warning) {
    const outside = features.filter(({ name, type, low, high }) => {
      const read = type === "number" ? Number : clock;
      const value = selection.row[name];
      return type !== "category" && value !== null && (read(value) < read(low) || read(value) > read(high));
    });
    if (warning.code !== "extrapolation" || !outside.length) return warning;
    const ranges = outside.map((feature) => `${feature.name} only from ${range(feature)}`);
    return { message: `Training had ${listed(ranges, 3)}, so this answer is less certain.` };
  }

  function draw() {
    const { clientWidth: width, clientHeight: height } = ui.chart;
    if (quantiles && width)
      ui.chart.replaceChildren(drawDistribution(quantiles, selection.tau, model.target, width, height));
  }

  function readRow() {
    const inputs = [...ui.form.querySelectorAll("input, select")];
    const unfinished = inputs.findIndex((input) => input.validity.badInput);
    if (unfinished < 0) {
      selection.change("row", Object.fromEntries(features.map(({ name }, index) => [name, cell(inputs[index])])));
    } else {
      ui.error.textContent = `${features[unfinished].name} is not a complete ${inputs[unfinished].type === "number" ? "number" : "date"}.`;
      ui.chart.classList.add("stale");
    }
  }

  ui.form.append(...features.map(field));
  ui.form.onsubmit = (event) => event.preventDefault();
  ui.form.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(readRow, 200);
  };
  selection.addEventListener("row", load);
  selection.addEventListener("tau", draw);
  new ResizeObserver(draw).observe(ui.chart);
  load();
  return ui.root;
}
