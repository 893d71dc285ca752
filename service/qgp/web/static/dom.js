// Building the page. Text only ever enters as text nodes, so nothing that a user sent becomes markup.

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

export const option = (value) => html("option", { value }, value);

export const checkbox = (value, checked) =>
  html("label", {}, html("input", { type: "checkbox", value, checked }), value || "(no name)");

export const checked = (parent) => [...parent.querySelectorAll("input:checked:enabled")].map((box) => box.value);

export function showWarnings(list, warnings) {
  list.replaceChildren(...warnings.map((warning) => html("li", {}, warning.message)));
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

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** A modal question. It stays open, showing the cause, for as long as `action(typed text)` fails. */
export function ask({ title, text, confirm, action, label, value = "", type = "text", danger = false }) {
  const ui = template("dialog");
  ui.title.textContent = title;
  ui.text.textContent = text;
  ui.label.textContent = label;
  ui.field.hidden = !label;
  Object.assign(ui.input, { type, value });
  ui.confirm.textContent = confirm;
  ui.confirm.classList.toggle("danger", danger);
  ui.back.onclick = () => ui.root.close();
  ui.root.onclose = () => ui.root.remove();
  ui.form.onsubmit = (event) => {
    event.preventDefault();
    attempt(ui.error, () => action(ui.input.value.trim()).then(() => ui.root.close()), ui.confirm);
  };
  document.body.append(ui.root);
  ui.root.showModal();
}
