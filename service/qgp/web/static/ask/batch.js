// New rows in, their quantiles out as a CSV file.

import { warningsOf } from "../shared/api.js";
import { checkbox, checked, onSubmit, saveCsv, showWarnings, template } from "../shared/dom.js";
import { flagging } from "../shared/faults.js";
import { listed, usedFeatures } from "../shared/format.js";
import { attempt } from "../shared/loading.js";
import { tableUpload } from "../shared/upload.js";

/** A comma parts levels, as in "0.1,0.9" or "0.1, 0.9", unless it is a decimal mark, as in "0,1 0,9". */
function levels(text) {
  const words = text.split(/,?[\s;]+/).filter(Boolean);
  return words.flatMap((word) => (/^0,\d+$/.test(word) ? word.replace(",", ".") : word.split(",").filter(Boolean)));
}

export function batchCard(source) {
  const ui = template("batch");
  const needed = usedFeatures(source.model);
  const columns = `, with the ${needed.length > 1 ? "columns" : "column"} ${listed(needed, 6)}`;
  const boxes = () => [...ui.keep.querySelectorAll("input")];
  const table = tableUpload(ui.form, {
    prompt: "Drop new rows here, or choose a file",
    hint: `CSV, Parquet or Excel${needed.length ? columns : ""}`,
    reset: () => ui.keep.replaceChildren(),
    notices: [ui.error, ui.warnings],
    show(preview) {
      const dropped = new Set(boxes().flatMap((box) => (box.checked ? [] : box.value)));
      ui.keep.replaceChildren(...preview.columns.map(({ name }) => checkbox(name, !dropped.has(name))));
    },
    life: source.life,
  });

  async function download() {
    await table.ready();
    // A wide table's names would not fit in an address.
    const isAll = boxes().every((box) => box.checked && box.value !== "*");
    const query = { tau: levels(ui.tau.value), keep: isAll ? "*" : checked(ui.keep) };
    const reply = await table.post(source.path("quantiles"), { query, accept: "text/csv" });
    showWarnings(ui.warnings, warningsOf(reply));
    saveCsv(reply.body, `${reply.file.name.replace(/\.\w+$/, "")}-quantiles`);
  }

  ui.all.onclick = ui.none.onclick = ({ target }) => boxes().forEach((box) => (box.checked = target === ui.all));
  onSubmit(ui.form, () => attempt(ui.error, () => flagging(ui.form, download), ui.download));
  return ui.root;
}
