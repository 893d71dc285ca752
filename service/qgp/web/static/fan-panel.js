// A fan chart with its legend, and the τ that is dragged on it.

import { keepDrawn, template } from "./dom.js";
import { drawFan, reach } from "./fan-chart.js";
import { percent } from "./format.js";

/** Returns the `root`; `wait()`, which dims the chart; and `show(fan, legend for the rows, caveats)`. */
export function fanPanel(selection) {
  const ui = template("fan-panel");
  let fan, chart, pointed, ends;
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
    if (dragging) selection.change("tau", chart.levelAt(pointed, event.clientY - box.top));
    else mark();
  }

  // A finger drags only if it starts on the line. Elsewhere it reads the chart, or scrolls the page.
  const onLine = (event) => event.target.matches(".grip");
  ui.chart.addEventListener("touchstart", (event) => onLine(event) && event.preventDefault(), { passive: false });
  ui.chart.onpointerdown = (event) => {
    dragging = event.pointerType === "touch" ? onLine(event) : event.button === 0;
    if (dragging) ui.chart.setPointerCapture(event.pointerId);
    point(event);
  };
  ui.chart.onpointermove = point;
  ui.chart.onpointerup = ui.chart.onpointercancel = () => {
    dragging = false;
    mark();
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
    ui.caveats.textContent = [...caveats, withheld].filter(Boolean).join(" ");
    ui.chart.classList.remove("stale");
    redraw();
  }

  return { root: ui.root, wait: () => ui.chart.classList.add("stale"), show };
}
