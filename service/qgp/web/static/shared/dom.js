// Building the page. Text only ever enters as text nodes, so nothing that a user sent becomes markup.

import { percent, shorten } from "./format.js";
import { inPageWords } from "./words.js";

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

/** A line of a table: its `heading`, and then its `cells`. */
export const tableRow = (heading, cells) =>
  html("tr", {}, html("th", { scope: "row" }, heading), ...cells.map((cell) => html("td", {}, cell)));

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
  list.replaceChildren(...warnings.map(({ message }) => html("li", {}, inPageWords(message))));
}

/** The warnings of several replies about the same rows, with only the first of each code. */
export const merged = (...lists) =>
  lists.flat().filter((warning, place, all) => all.findIndex(({ code }) => code === warning.code) === place);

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

/** Without a byte-order mark, Excel garbles any text that is not ASCII. */
export const saveCsv = (body, name) => save(new Blob(["\ufeff", body], { type: "text/csv" }), `${name}.csv`);

export function onSubmit(form, work) {
  // Were a field left as the button goes down, what follows from its edit could move the button, and lose the click.
  form.onmousedown = (event) => {
    if (event.target.closest("button")) event.preventDefault();
  };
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
