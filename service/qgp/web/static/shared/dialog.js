// The one kind of dialog.

import { html, onSubmit, template } from "./dom.js";
import { attempt } from "./loading.js";

/**
 * A modal question. Each of `fields` is a `label` with its input's attributes, and `other` a further button.
 * It stays open, showing the cause, for as long as `action(...typed texts)` fails.
 */
export function ask({ title, text, confirm, action, fields = [], other, danger = false }) {
  const ui = template("dialog");
  const plain = { autocomplete: "off", autocapitalize: "none", spellcheck: "false" };
  const inputs = fields.map(({ label, ...attributes }) => html("input", { ...plain, ...attributes }));
  ui.title.textContent = title;
  ui.text.textContent = text;
  ui.error.before(...fields.map(({ label }, place) => html("label", {}, label, inputs[place])));
  ui.confirm.textContent = confirm;
  ui.confirm.classList.toggle("danger", danger);
  Object.assign(ui.other, { hidden: !other, textContent: other?.label, onclick: other?.action });
  ui.back.onclick = () => ui.root.close();
  ui.root.onclose = () => ui.root.remove();
  const act = () => action(...inputs.map((input) => input.value.trim())).then(() => ui.root.close());
  onSubmit(ui.form, () => attempt(ui.error, act, ui.confirm));
  document.body.append(ui.root);
  ui.root.showModal();
}
