// New rows in, their quantiles out as a CSV file.

import { send } from "./api.js";
import { attempt, checkbox, checked, html, showWarnings, template } from "./dom.js";
import { listed } from "./format.js";
import { upload } from "./upload.js";

const MOST_KEPT = 30; // a wider table's names would not fit in an address

export function batchCard(model) {
  const ui = template("batch");
  const needed = model.features.filter((feature) => feature.type !== "ignored").map((feature) => feature.name);
  const table = upload(ui, (columns) => {
    ui.choices.hidden = false;
    ui.download.hidden = ui.keep.parentElement.hidden = !columns;
    ui.keep.replaceChildren(...(columns ?? []).map((column) => checkbox(column.name, columns.length <= MOST_KEPT)));
    showWarnings(ui.warnings, []);
  });

  async function download() {
    const tau = ui.tau.value.split(/[\s,;]+/).filter(Boolean);
    const request = table.request({ tau, keep: checked(ui.keep) });
    const response = await send("POST", `models/${model.id}/quantiles`, { ...request, accept: "text/csv" });
    showWarnings(ui.warnings, JSON.parse(response.headers.get("QGP-Warnings") ?? "[]"));
    // Without a byte-order mark, Excel garbles any text that is not ASCII.
    const href = URL.createObjectURL(new Blob(["\ufeff", await response.blob()], { type: "text/csv" }));
    html("a", { href, download: `${request.file.name.replace(/\.\w+$/, "")}-quantiles.csv` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  const columns = `, with the ${needed.length > 1 ? "columns" : "column"} ${listed(needed, 6)}`;
  ui.shape.textContent = `CSV, Parquet or Excel${needed.length ? columns : ""}`;
  ui.form.onsubmit = (event) => {
    event.preventDefault();
    attempt(ui.error, download, ui.download);
  };
  return ui.root;
}
