// A fan chart with its legend, and the τ that is dragged on it.

import { keepDrawn, template } from "../shared/dom.js";
import { drawFan, reach } from "./fan-chart.js";
import { percent } from "../shared/format.js";

const SLIP = 4; // pixels that a click may move, and still be no drag

/** Returns the `root`; `wait()`, which dims the chart; and `show(fan, legend for the rows, caveats)`. */
export function fanPanel(selection) {
  const ui = template("fan-panel");
  let fan, chart, pointed, ends, grabbedAt;
  let dragging = false;

  const redraw = keepDrawn(ui.chart, (width, height) => {
    if (!fan) return;
    ends = reach(selection.tau);
    chart = drawFan(fan, ends, width, height);
    ui.chart.replaceChildren(chart.root);
    chart.mark(selection.tau, pointed);
  });

  function mark() {
    const { tau } = selection;
    ui.tau.value = tau;
    ui.level.textContent = `τ = ${tau.toFixed(2)}`;
    ui.note.textContent = `${percent(tau)} of outcomes fall at or below the orange line. Drag it, or the slider.`;
    if (dragging || String(reach(tau)) === String(ends)) chart?.mark(tau, pointed);
    else redraw();
  }

  function point(event) {
    if (!chart) return;
    const box = ui.chart.getBoundingClientRect();
    pointed = chart.indexAt(event.clientX - box.left);
    dragging ||= Math.abs(event.clientY - grabbedAt) > SLIP;
    if (dragging) selection.change("tau", chart.levelAt(pointed, event.clientY - box.top));
    else mark();
  }

  // Only a drag that starts on the line moves it. A click or a tap reads the chart, and a swipe scrolls the page.
  const onLine = (event) => event.target.matches(".grip");
  ui.chart.addEventListener("touchstart", (event) => onLine(event) && event.preventDefault(), { passive: false });
  ui.chart.onpointerdown = (event) => {
    if (onLine(event) && event.button === 0) {
      grabbedAt = event.clientY;
      ui.chart.setPointerCapture(event.pointerId);
    }
    point(event);
  };
  ui.chart.onpointermove = point;
  ui.chart.onpointerup = ui.chart.onpointercancel = () => {
    [dragging, grabbedAt] = [false, undefined];
    mark();
  };
  ui.chart.onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!step || !chart) return;
    event.preventDefault();
    pointed = Math.min(Math.max((pointed ?? -1) + step, 0), fan.grid.length - 1);
    mark();
    ui.spoken.textContent = ui.chart.querySelector(".readout").textContent;
  };
  ui.chart.onpointerleave = (event) => {
    if (event.pointerType !== "touch") pointed = undefined;
    mark();
  };
  ui.tau.oninput = () => selection.change("tau", ui.tau.valueAsNumber);
  selection.addEventListener("tau", mark);
  mark();

  function show(drawn, legend, caveats) {
    [fan, pointed] = [drawn, undefined];
    ui.rows.textContent = fan.y.length ? legend : "";
    ui.swatch.className = fan.y.length ? `swatch ${fan.joined ? "history" : "point"}` : "";
    const withheld = document.body.dataset.access === "read" && "A read key is not shown the training rows.";
    ui.others.hidden = !fan.alike?.includes(false);
    ui.open.hidden = !fan.open?.includes(true);
    const isEndless = fan.quantiles.some((own) => own.includes(null));
    const endless =
      isEndless &&
      "Some cases never end, so a band stops at the last level that is reached, and a higher τ has no line.";
    ui.caveats.textContent = [...caveats, endless, withheld].filter(Boolean).join(" ");
    ui.chart.classList.remove("stale");
    redraw();
  }

  return { root: ui.root, wait: () => ui.chart.classList.add("stale"), show };
}
