// The plan's fields, which hold for every step of one series, and the file that may stand in for them.

import { onSubmit, template } from "../shared/dom.js";
import { listed } from "../shared/format.js";
import { tableUpload } from "../shared/upload.js";
import { rowField } from "./row-form.js";

/** `changed()` follows each edit. Returns the `root`, the `fields`, and `show(history, rows of its series)`. */
export function planForm(source, plan, changed) {
  const ui = template("plan");
  const { group, step } = source.model;
  const fields = plan.features.map((feature) => rowField(feature));
  let series;
  let filledFor; // what the fields were last filled from, since typing in them must not fill them again

  function useFile(file) {
    if (!file && !plan.file) return;
    plan.useFile(file);
    filledFor = undefined;
    changed();
  }

  const names = listed(
    fields.map(({ name }) => name),
    4,
  );
  const upload = tableUpload(ui.form, {
    prompt: "Or drop a plan here, or choose a file",
    hint: `With ${names}, and a row for each ${group ? "series, or for each series and step" : "step"}`,
    notices: [],
    show: () => useFile(upload),
    closed: () => useFile(null),
    life: source.life,
  });

  function origin({ latest }) {
    if (plan.file) return "It comes from the file. Change a single step in the table.";
    const start = Object.keys(latest).length
      ? `the values of ${group ? "this series'" : "the"} last row`
      : plan.isTypical && "the whole table's typical values";
    return `${start ? `It starts at ${start}. ` : ""}Change a value for every step here, or for one step in the table.`;
  }

  function show(history, rows) {
    series = history.series;
    const [held, lacking] = [plan.held(history, series), plan.lacking(rows)];
    const filling = JSON.stringify([series, history.ahead[0], history.latest, plan.isTypical]);
    if (filling !== filledFor) for (const field of fields) field.set(held[field.name]);
    filledFor = filling;
    ui.origin.textContent = origin(history);
    ui.fields.hidden = Boolean(plan.file);
    ui.needed.hidden = !lacking.length;
    ui.lacking.textContent = `This series' own ${listed(lacking, 4)} is not known here. Type what you plan.`;
  }

  for (const field of fields) {
    field.control.oninput = () => {
      plan.typed(series)[field.name] = field.get();
      changed();
    };
  }
  ui.typical.onclick = () => {
    plan.isTypical = true;
    changed();
  };
  onSubmit(ui.form, upload.clear);
  upload.root.hidden = step === null; // the server lays a file out along regular steps only
  ui.root.hidden = !fields.length;
  ui.fields.append(...fields.map((field) => field.root));
  return { root: ui.root, fields, show };
}
