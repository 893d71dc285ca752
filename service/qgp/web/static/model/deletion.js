// Deleting a model, with a warning of what that does to the callers of its names.

import { call, send } from "../shared/api.js";
import { ask } from "../shared/dialog.js";
import { created, title } from "../shared/format.js";
import { historyOf } from "../keep/names.js";

/** Going by the server's state now, since a name may have moved here a moment ago. */
async function consequences(id) {
  const { names } = await call("GET", `models/${id}`);
  const histories = await Promise.all(names.map((name) => historyOf(name)));
  const sentences = histories.map(([, before], index) => {
    const fate = before ? `switch to ${before.id}, of ${created(before)}` : "get an error";
    return `It is live: callers of ${names[index]} will ${fate}.`;
  });
  return sentences.join(" ");
}

export async function askToDelete(model) {
  let warned = await consequences(model.id);
  ask({
    title: `Delete ${title(model)}?`,
    text: `The model and its data are removed for good. ${warned}`,
    confirm: "Delete the model",
    danger: true,
    async action() {
      const before = warned;
      warned = await consequences(model.id);
      if (warned && warned !== before) throw new Error(`Its names have just changed. ${warned} Confirm once more.`);
      await send("DELETE", `models/${model.id}`);
      location.hash = "";
    },
  });
}
