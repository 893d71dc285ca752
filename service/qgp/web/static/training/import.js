// A model that was exported, from this server or another.

import { call, openNew } from "../shared/api.js";
import { onSubmit, template, withProgress } from "../shared/dom.js";
import { flagging, unflag } from "../shared/faults.js";
import { attempt } from "../shared/loading.js";
import { dropZone } from "../shared/upload.js";

export function importCard() {
  const ui = template("import");
  let file;
  const zone = dropZone("Drop a model here, or choose its file", "A .qgp file, as Export saves it", (chosen) => {
    file = chosen;
    ui.form.reset(); // a name that was typed for another file would be taken over by this one
    unflag(ui.form);
    ui.form.hidden = false;
    ui.error.textContent = "";
  });

  async function send() {
    const request = { file, query: { name: ui.name.value.trim() }, once: true };
    const model = await withProgress(ui.form, (progress) => call("POST", "models/import", { ...request, progress }));
    ui.form.hidden = true;
    zone.clear();
    openNew(model, ui.root);
  }

  ui.form.before(zone.root);
  onSubmit(ui.form, () => attempt(ui.error, () => flagging(ui.form, send), ui.send));
  return ui.root;
}
