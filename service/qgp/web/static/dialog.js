// The one kind of dialog.

import { attempt, onSubmit, template } from "./dom.js";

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
  const act = () => action(ui.input.value.trim()).then(() => ui.root.close());
  onSubmit(ui.form, () => attempt(ui.error, act, ui.confirm));
  document.body.append(ui.root);
  ui.root.showModal();
}
