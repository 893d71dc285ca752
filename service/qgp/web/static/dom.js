// Building the page. Text only ever enters as text nodes, so nothing that a user sent becomes markup.

import { percent, shorten } from "./format.js";

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value != null) node.setAttribute(name, value);
  }
  node.append(...children);
  return node;
}

export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** A copy of a template: its `root`, and each element that has a `data-ref`, under that name. */
export function template(id) {
  const root = document.importNode(document.getElementById(id).content.firstElementChild, true);
  const marked = [root, ...root.querySelectorAll("*")].filter((node) => node.dataset.ref);
  return { root, ...Object.fromEntries(marked.map((node) => [node.dataset.ref, node])) };
}

export const option = (value, text = value) => html("option", { value }, text);

/** Text cut to a length, with the whole of it as a tooltip. */
export const clipped = (text, length) => html("span", { title: text }, shorten(text, length));

/** Set text only if it differs: a screen reader speaks each change, and a click on replaced text is lost. */
export function write(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

export const checkbox = (value, checked) =>
  html("label", {}, html("input", { type: "checkbox", value, checked }), value || "(no name)");

export const checked = (parent) => [...parent.querySelectorAll("input:checked:enabled")].map((box) => box.value);

export function showWarnings(list, warnings) {
  list.replaceChildren(...warnings.map((warning) => html("li", {}, warning.message)));
}

/** Run `upload(progress)`, with a bar at the end of `parent` that shows how far it is. */
export async function withProgress(parent, upload) {
  const ui = template("sending");
  parent.append(ui.root);
  try {
    return await upload((share) => {
      ui.bar.value = share;
      ui.text.textContent = share < 1 ? `Uploading: ${percent(share)}` : "Uploaded. The server is reading it…";
    });
  } finally {
    ui.root.remove();
  }
}

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Run `work` and show its error, if any, in `alert`. The `button` that asked for it waits meanwhile. */
export async function attempt(alert, work, button) {
  if (button?.ariaDisabled) return;
  alert.textContent = "";
  if (button) button.ariaDisabled = "true"; // a button that is really disabled loses the keyboard's focus
  try {
    await work();
  } catch (error) {
    if (error.name !== "AbortError") alert.textContent = error.message;
    if (button) alert.scrollIntoView({ block: "nearest" });
  } finally {
    if (button) button.ariaDisabled = null;
  }
}

/** A source of abort signals, each of which ends the one before, so a slow old reply never wins. */
export function latest() {
  let controller;
  return () => {
    controller?.abort();
    controller = new AbortController();
    return controller.signal;
  };
}

export function onSubmit(form, work) {
  form.onsubmit = (event) => {
    event.preventDefault();
    work();
  };
}

/** `work`, put off until typing pauses. */
export function afterTyping(work) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(work, 250);
  };
}

/** Draw now, and whenever the chart's box changes. Returns `redraw`, for when what it shows does. */
export function keepDrawn(box, draw) {
  const redraw = () => box.clientWidth && draw(box.clientWidth, box.clientHeight);
  new ResizeObserver(redraw).observe(box);
  return redraw;
}
