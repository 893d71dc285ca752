// A model's names: where each has pointed, and setting or removing one.

import { addressOf, call, send } from "../shared/api.js";
import { ask } from "../shared/dialog.js";
import { html, template } from "../shared/dom.js";
import { count, created } from "../shared/format.js";

const MOST_SHOWN = 10; // of a name's history

/** The models that a name has pointed at, of which the first holds it now. */
export async function historyOf(name, signal) {
  try {
    return (await call("GET", `names/${name}`, { signal })).models;
  } catch (error) {
    if (error.status === 404) return [];
    throw error;
  }
}

export function askForName(model, value, changed) {
  ask({
    title: "Name this model",
    text: "Callers can use a name in place of the id. If another model has this name, its callers switch to this one at once.",
    fields: [{ label: "Name", value }],
    confirm: "Set the name",
    async action(name) {
      if (!/^[a-z0-9][a-z0-9._-]*$/.test(name)) {
        throw new Error("Use lower-case letters and digits, with dots, dashes or underscores between them.");
      }
      changed(await call("PUT", `names/${name}`, { json: { model: model.id } }));
    },
  });
}

function askToRemove(name, changed) {
  ask({
    title: `Remove the name ${name}?`,
    text: "Callers that use it will get an error, and its history is forgotten. The models stay, under their ids.",
    confirm: "Remove the name",
    danger: true,
    action: () => send("DELETE", `names/${name}`).then(() => changed()),
  });
}

function section(model, name, history, changed) {
  const ui = template("name");
  const isHeld = history[0]?.id === model.id;
  ui.name.textContent = name;
  ui.remove.hidden = !isHeld;
  ui.point.hidden = isHeld;
  ui.remove.onclick = () => askToRemove(name, changed);
  ui.point.onclick = () => askForName(model, name, changed);
  ui.history.append(
    ...history.slice(0, MOST_SHOWN).map((each, place) => {
      const label = each.id === model.id ? "This model" : html("a", { href: addressOf(each) }, each.id);
      const facts = `${place ? "had it before" : "has it now"} · ${count(each.rows, "row")} · ${created(each)}`;
      return html("li", {}, label, html("span", { class: "muted" }, ` · ${facts}`));
    }),
  );
  if (!history.length) ui.note.append("It points at no model.");
  if (history.length > MOST_SHOWN) ui.note.append(`Only the last ${MOST_SHOWN} are shown.`);
  return ui.root;
}

/** `changed(model, if a name was set)` follows each change. */
export function namesCard(source, changed) {
  const ui = template("names");
  const load = source.loader(ui.error, async (signal) => {
    const names = [...source.everNamed];
    const histories = await Promise.all(names.map((name) => historyOf(name, signal)));
    ui.names.replaceChildren(...names.map((name, index) => section(source.model, name, histories[index], changed)));
    ui.none.hidden = names.length > 0;
  });
  source.addEventListener("model", load);
  load();
  return ui.root;
}
