// Errors shown at the field that caused them.

import { html } from "./dom.js";

/** Mark a control as wrong, and say why beside it. */
export function flag(control, message) {
  control.ariaInvalid = "true";
  return control.closest(".field").appendChild(html("p", { class: "error fault", role: "alert" }, message));
}

export function unflag(parent) {
  for (const fault of parent.querySelectorAll(".fault")) fault.remove();
  for (const control of parent.querySelectorAll("[aria-invalid]")) control.ariaInvalid = null;
}

/** Whether the server's message is about a cell of this column. */
export const isAbout = (error, column) => error.message.startsWith(`Column '${column}'`);

/** The control of the field that the server's message begins with, as in "lower is 5" or "The time column". */
export function controlNamed(form, error) {
  const name = error.status === 422 && error.message.match(/^(?:The )?(\w+)/)?.[1];
  return name ? form.querySelector(`.field [name="${name}"]`) : null;
}

/** Run `work`, whose error is shown at the control that `locate(error)` finds, if it finds one. */
export async function flagging(form, work, locate = (error) => controlNamed(form, error)) {
  unflag(form);
  try {
    await work();
  } catch (error) {
    const control = locate(error);
    if (!control) throw error;
    control.closest("details")?.setAttribute("open", "");
    control.focus({ preventScroll: true });
    flag(control, error.message).scrollIntoView({ block: "center" });
  }
}
