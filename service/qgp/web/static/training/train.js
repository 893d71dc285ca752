// The first view: choose a table and its target, and start training.

import { modelsChanged, openNew, parsed } from "../shared/api.js";
import { onSubmit, template } from "../shared/dom.js";
import { askIfDoubtful, controlNamed, flagging, isAbout, reveal, unflag } from "../shared/faults.js";
import { attempt } from "../shared/loading.js";
import { tableUpload } from "../shared/upload.js";
import { offerChoices } from "./choices.js";
import { examplesCard } from "./examples.js";
import { importCard } from "./import.js";
import { Roles } from "./roles.js";

/** `started()` is called once a model has been made, after which the view is of no more use. */
export function trainView(started) {
  const ui = template("train");
  let roles, choices, columnNames;

  const table = tableUpload(ui.form, {
    prompt: "Drop a table here, or choose a file",
    hint: "CSV, Parquet or Excel, with the column names in the first row",
    notices: [ui.error],
    reset() {
      roles = new Roles();
      ui.form.reset();
      ui.options.open = false;
    },
    show(preview) {
      columnNames = JSON.stringify(preview.columns.map(({ name }) => name));
      choices = offerChoices(ui, preview, roles, clearErrors);
      ui.options.open ||= Boolean(ui.lower.value || ui.upper.value); // a bound is never at work unseen
    },
  });

  function clearErrors() {
    ui.error.textContent = "";
    unflag(ui.form);
  }

  /** Whether a typed number has two readings, in which case the form now asks which is meant. */
  function isInDoubt() {
    return [ui.lower, ui.upper].some((control) => {
      const question = askIfDoubtful(control);
      if (question) reveal(control, question);
      return question;
    });
  }

  async function train() {
    const seen = columnNames;
    if (!(await table.ready()) || isInDoubt()) return;
    if (columnNames !== seen)
      throw new Error("Read this way, the file has other columns. Check them, and train again.");
    const typed = [...new FormData(ui.form)].map(([name, text]) => [name, text.trim()]);
    const reply = await table.post("models", {
      query: { ...Object.fromEntries(typed), ...choices.fields() },
      once: true,
    });
    if (reply.isSuperseded) return modelsChanged(); // the form is the next file's by now
    openNew(await parsed(reply), ui.root);
    started();
  }

  function locate(error) {
    if (error.code === "needs_gaps") return ui.gaps;
    return choices.controlFor((column) => isAbout(error, column)) ?? controlNamed(ui.form, error);
  }

  async function openExample(file, { target, event }) {
    const reading = table.choose(file);
    roles.choose("target", [target]);
    if (event) roles.choose("event", [event]);
    await reading;
    ui.train.focus({ preventScroll: true });
    table.root.scrollIntoView();
  }

  ui.writing.append(examplesCard(openExample), importCard());
  ui.lower.oninput = ui.upper.oninput = clearErrors;
  onSubmit(ui.form, () => attempt(ui.error, () => flagging(ui.form, train, locate), ui.train));
  return { root: ui.root };
}
