// A model that was exported, from this server or another.

import { call, openNew } from "./api.js";
import { attempt, onSubmit, template, withProgress } from "./dom.js";
import { flagging } from "./faults.js";
import { dropZone } from "./upload.js";

export function importCard() {
  const ui = template("import");
  let file;
  const zone = dropZone("Drop a model here, or choose its file", "A .qgp file, as Export saves it", (chosen) => {
    file = chosen;
    ui.form.hidden = false;
    ui.error.textContent = "";
  });

  async function send() {
    const request = { file, query: { name: ui.name.value.trim() }, once: true };
    const model = await withProgress(ui.form, (progress) => call("POST", "models/import", { ...request, progress }));
    ui.form.hidden = true;
    openNew(model, ui.root);
  }

  ui.form.before(zone.root);
  onSubmit(ui.form, () => attempt(ui.error, () => flagging(ui.form, send), ui.send));
  return ui.root;
}
