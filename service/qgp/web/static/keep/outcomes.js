// What really happened: recording a file of outcomes, and taking one back.

import { addressOf, modelsChanged, parsed, send } from "../shared/api.js";
import { ask } from "../shared/dialog.js";
import { html, onSubmit, option, saveCsv, showWarnings, tableRow, template } from "../shared/dom.js";
import { count, number, when } from "../shared/format.js";
import { attempt } from "../shared/loading.js";
import { tableUpload } from "../shared/upload.js";

const PAGE = 20; // batches

function receipt({ rows, replaced, repeated }, file) {
  if (!rows && !replaced) return `${file} was already there, so nothing has changed.`;
  const corrected = replaced ? ` It corrected ${count(replaced, "earlier row")}.` : "";
  const skipped = repeated ? ` Of its rows, ${number(repeated)} ${repeated > 1 ? "were" : "was"} already there.` : "";
  return `Recorded ${count(rows, "new outcome")} from ${file}.${corrected}${skipped}`;
}

export function outcomesCard(source) {
  const ui = template("outcomes");
  const { id, target, event } = source.model;
  let limit = PAGE;

  const table = tableUpload(ui.form, {
    prompt: "Drop outcomes here, or choose a file",
    hint: `Rows as in training, with ${event ? `the columns ${target} and ${event}` : `the column ${target}`}`,
    notices: [ui.error, ui.warnings, ui.recorded],
    reset: () => ui.target.replaceChildren(),
    show({ columns, target: stacked }) {
      // A table with a column for each day has no column of outcomes, and is stacked under the model's own name.
      const names = stacked ? [target] : columns.map(({ name }) => name).filter(Boolean);
      const chosen = [ui.target.value, target].find((name) => names.includes(name));
      ui.target.replaceChildren(option("", "Choose a column"), ...names.map((name) => option(name)));
      ui.target.value = chosen ?? "";
    },
    life: source.life,
  });

  function changed(words, warnings) {
    ui.recorded.textContent = words;
    showWarnings(ui.warnings, warnings);
    source.answersChanged();
    modelsChanged(); // the list says which names have drifted
  }

  async function record() {
    const reply = await table.post(source.path("outcomes"), { query: { target: ui.target.value }, once: true });
    const recorded = await parsed(reply);
    if (!reply.isSuperseded) table.clear();
    changed(receipt(recorded, reply.file.name), recorded.warnings);
  }

  function askToRemove({ batch, rows, replaced, repeated, recorded_at: at }) {
    ask({
      title: "Remove this batch?",
      text: `The monitor, forecasts and later updates will be as if these ${count(rows + replaced + repeated, "row")} had not been sent on ${when(at)}. A row that another batch also holds still counts.`,
      confirm: "Remove the batch",
      danger: true,
      action: () => send("DELETE", source.path(`outcomes/${batch}`)).then(() => changed("The batch is removed.", [])),
    });
  }

  function line(batch) {
    const remove = html(
      "button",
      { class: "small danger", "aria-label": `Remove the batch of ${when(batch.recorded_at)}` },
      "Remove",
    );
    remove.onclick = () => askToRemove(batch);
    const scorer = batch.model === id ? "This one" : html("a", { href: addressOf({ id: batch.model }) }, "Another");
    return tableRow(when(batch.recorded_at), [
      ...[batch.rows, batch.replaced, batch.repeated].map((many) => number(many)),
      scorer,
      remove,
    ]);
  }

  const load = source.keepLoaded(ui.unloaded, async (signal) => {
    if (document.body.dataset.access === "read") return;
    const batches = [];
    let reply;
    do {
      reply = await source.get("outcomes", { limit: PAGE, cursor: reply?.next }, signal);
      batches.push(...reply.batches);
    } while (reply.next && batches.length < limit);
    ui.rows.replaceChildren(...batches.map(line));
    ui.more.hidden = !reply.next;
    ui.download.hidden = !batches.length;
  });

  async function download() {
    const { body } = await send("GET", source.path("outcomes"), { accept: "text/csv" });
    saveCsv(body, `${source.reference}-outcomes`);
  }

  ui.more.onclick = () => {
    limit += PAGE;
    load();
  };
  ui.download.onclick = () => attempt(ui.error, download, ui.download);
  onSubmit(ui.form, () => attempt(ui.error, record, ui.record));
  return ui.root;
}
