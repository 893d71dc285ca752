// Errors and questions, shown at the field that caused them.

import { html } from "./dom.js";

// One mark before exactly three digits, as in 2,400 or $1.250, may part thousands or decimals.
const DOUBTFUL = /^(\D*[1-9]\d{0,2})([.,])(\d{3})(\D*)$/;

/** Mark a control as wrong, and say why beside it. */
export function flag(control, ...message) {
  control.ariaInvalid = "true";
  return control.closest(".field").appendChild(html("p", { class: "error fault", role: "alert" }, ...message));
}

export function unflag(parent) {
  for (const fault of parent.querySelectorAll(".fault")) fault.remove();
  for (const control of parent.querySelectorAll("[aria-invalid]")) control.ariaInvalid = null;
}

/** If the typed number has two readings, where `decimal` is the usual mark, ask which is meant. Returns the question. */
export function askIfDoubtful(control, decimal) {
  const [typed, whole, mark, digits, unit] = control.value.trim().match(DOUBTFUL) ?? [];
  if (!typed || mark === (decimal || ".")) return null;
  const fraction = `${decimal || "."}${digits}`.replace(/[.,]?0+$/, "");
  const [large, small] = [whole + digits + unit, whole + fraction + unit].map((reading) => {
    const button = html("button", { type: "button", class: "small" }, reading);
    button.onclick = () => {
      control.value = reading;
      control.focus();
      control.dispatchEvent(new Event("input", { bubbles: true }));
    };
    return button;
  });
  return flag(control, "Do you mean ", large, " or ", small, "?");
}

/** Whether the server's message is about a cell of this column. */
export const isAbout = (error, column) => Boolean(error.detail?.startsWith(`Column '${column}'`));

/** The control of the field that the server's message begins with, as in "lower is 5" or "The time column". */
export function controlNamed(form, error) {
  const name = error.status === 422 && error.detail?.match(/^(?:The )?(\w+)/)?.[1];
  return name ? form.querySelector(`.field [name="${name}"]`) : null;
}

/** Bring a control and what is said of it into view. */
export function reveal(control, fault) {
  control.closest("details")?.setAttribute("open", "");
  control.focus({ preventScroll: true });
  fault.scrollIntoView({ block: "center" });
}

/** Run `work`, whose error is shown at the control that `locate(error)` finds, if it finds one. */
export async function flagging(form, work, locate = (error) => controlNamed(form, error)) {
  unflag(form);
  try {
    await work();
  } catch (error) {
    const control = locate(error);
    if (!control) throw error;
    reveal(control, flag(control, error.message));
  }
}
