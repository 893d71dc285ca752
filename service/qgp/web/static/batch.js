// New rows in, their quantiles out as a CSV file.

import { attempt, checkbox, checked, onSubmit, save, showWarnings, template } from "./dom.js";
import { flagging } from "./faults.js";
import { listed, usedFeatures } from "./format.js";
import { tableUpload } from "./upload.js";

/** A comma parts levels, as in "0.1,0.9" or "0.1, 0.9", unless it is a decimal mark, as in "0,1 0,9". */
function levels(text) {
  const words = text.split(/,?[\s;]+/).filter(Boolean);
  return words.flatMap((word) => (/^0,\d+$/.test(word) ? word.replace(",", ".") : word.split(",").filter(Boolean)));
}

export function batchCard(model) {
  const ui = template("batch");
  const needed = usedFeatures(model);
  const columns = `, with the ${needed.length > 1 ? "columns" : "column"} ${listed(needed, 6)}`;
  const boxes = () => [...ui.keep.querySelectorAll("input")];
  const table = tableUpload({
    prompt: "Drop new rows here, or choose a file",
    hint: `CSV, Parquet or Excel${needed.length ? columns : ""}`,
    reset: () => ui.keep.replaceChildren(),
    show(preview) {
      ui.form.hidden = !preview;
      showWarnings(ui.warnings, []);
      const dropped = new Set(
        boxes()
          .filter((box) => !box.checked)
          .map((box) => box.value),
      );
      if (preview) ui.keep.replaceChildren(...preview.columns.map(({ name }) => checkbox(name, !dropped.has(name))));
    },
  });

  async function download() {
    // A wide table's names would not fit in an address.
    const isAll = boxes().every((box) => box.checked && box.value !== "*");
    const query = { tau: levels(ui.tau.value), keep: isAll ? "*" : checked(ui.keep) };
    const reply = await table.post(`models/${model.id}/quantiles`, { query, accept: "text/csv" }, ui.form);
    showWarnings(ui.warnings, JSON.parse(reply.header("QGP-Warnings") ?? "[]"));
    // Without a byte-order mark, Excel garbles any text that is not ASCII.
    const csv = new Blob(["\ufeff", reply.body], { type: "text/csv" });
    save(csv, `${reply.file.name.replace(/\.\w+$/, "")}-quantiles.csv`);
  }

  ui.all.onclick = ui.none.onclick = ({ target }) => boxes().forEach((box) => (box.checked = target === ui.all));
  ui.form.before(table.root);
  onSubmit(ui.form, () => attempt(ui.error, () => flagging(ui.form, download), ui.download));
  return ui.root;
}
