// The first view: choose a table and its target, and start training.

import { call, send } from "./api.js";
import { attempt, checkbox, checked, html, option, template } from "./dom.js";
import { upload } from "./upload.js";

export function trainView() {
  const ui = template("train");
  const table = upload(ui, showColumns);

  function showColumns(columns) {
    ui.form.hidden = false;
    ui.choices.hidden = ui.options.hidden = ui.train.hidden = !columns;
    if (!columns) return;
    // Any column may be chosen: if it is not numbers, the server's refusal names the cell.
    ui.target.replaceChildren(...columns.map((column) => option(column.name)));
    ui.target.value = (columns.findLast((column) => column.type === "number") ?? columns.at(-1)).name;
    ui.features.replaceChildren(...columns.map((column) => checkbox(column.name, true)));
    hideTarget();
  }

  function hideTarget() {
    for (const box of ui.features.querySelectorAll("input")) {
      box.parentElement.hidden = box.disabled = box.value === ui.target.value;
    }
  }

  function exampleButton(example) {
    const button = html(
      "button",
      {},
      html("strong", {}, example.title),
      html("span", {}, example.about),
      html("small", { class: "muted" }, example.source),
    );
    button.onclick = () => {
      ui.form.hidden = false;
      attempt(ui.error, async () => {
        const name = `${example.name}.csv`;
        await table.choose(new File([await (await send("GET", `examples/${name}`)).blob()], name));
        ui.target.value = example.target;
        hideTarget();
        ui.train.focus();
      });
    };
    return button;
  }

  async function train() {
    const features = checked(ui.features);
    const all = features.length === ui.features.children.length - 1;
    if (!all && !features.length) throw new Error("Choose at least one column to predict from.");
    const fields = Object.fromEntries(new FormData(ui.form));
    const query = { ...fields, target: ui.target.value, features: all ? [] : features };
    const model = await call("POST", "models", table.request(query));
    location.hash = `models/${model.id}`;
  }

  ui.target.onchange = hideTarget;
  ui.form.onsubmit = (event) => {
    event.preventDefault();
    attempt(ui.error, train, ui.train);
  };
  attempt(ui.error, async () =>
    ui.examples.append(...(await call("GET", "examples/examples.json")).map(exampleButton)),
  );
  return ui.root;
}
