// The first view: choose a table and its target, and start training.

import { call, send } from "./api.js";
import { attempt, checkbox, checked, html, option, showWarnings, template } from "./dom.js";
import { upload } from "./upload.js";

export function trainView() {
  const ui = template("train");
  const table = upload(ui, showColumns, showProblems);

  function showColumns(found) {
    const columns = found?.filter((column) => column.name); // one with no name holds row numbers
    showProblems([]);
    ui.form.hidden = false;
    ui.choices.hidden = ui.options.hidden = ui.train.hidden = !columns;
    if (!columns) return;
    // Any column may be chosen: if it is not numbers, the server's refusal names the cell.
    ui.target.replaceChildren(...columns.map((column) => option(column.name)));
    ui.target.value = (columns.findLast((column) => column.type === "number") ?? columns.at(-1)).name;
    ui.features.replaceChildren(...columns.map((column) => checkbox(column.name, true)));
    const uncertain = columns.filter((column) => column.type !== "category");
    ui.categorical.replaceChildren(...uncertain.map((column) => checkbox(column.name, false)));
    const numbers = columns.filter((column) => column.type === "number").map((column) => option(column.name));
    ui.weight.replaceChildren(html("option", { value: "" }, "All equal"), ...numbers);
    hideTaken();
  }

  /** What training would refuse, said before it is tried. */
  function showProblems(columns) {
    const refused = columns.filter((column) => column.problem);
    showWarnings(ui.problems, refused.map((column) => ({ message: column.problem })));
  }

  /** The target and the weight are not features, and only a feature can be categorical. */
  function hideTaken() {
    const offer = (chips, isOffered) => {
      for (const box of chips.querySelectorAll("input")) box.parentElement.hidden = box.disabled = !isOffered(box.value);
    };
    offer(ui.features, (name) => name !== ui.target.value && name !== ui.weight.value);
    const features = new Set(checked(ui.features));
    offer(ui.categorical, (name) => features.has(name));
    ui.codes.hidden = !ui.categorical.querySelector(":enabled");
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
        hideTaken();
        ui.train.focus();
      });
    };
    return button;
  }

  async function train() {
    const features = checked(ui.features);
    const all = features.length === ui.features.querySelectorAll(":enabled").length;
    if (!all && !features.length) throw new Error("Choose at least one column to predict from.");
    const { missing, ...fields } = Object.fromEntries(new FormData(ui.form)); // `request` makes a list of it
    const roles = { target: ui.target.value, weight: ui.weight.value, categorical: checked(ui.categorical) };
    try {
      const model = await call("POST", "models", table.request({ ...fields, ...roles, features: all ? [] : features }));
      location.hash = `models/${model.id}`;
    } catch (error) {
      ui.options.open ||= /\bcategorical\b/.test(error.message); // the remedy that it names is in there
      throw error;
    }
  }

  ui.target.onchange = ui.weight.onchange = ui.features.onchange = hideTaken;
  ui.form.onsubmit = (event) => {
    event.preventDefault();
    attempt(ui.error, train, ui.train);
  };
  attempt(ui.error, async () =>
    ui.examples.append(...(await call("GET", "examples/examples.json")).map(exampleButton)),
  );
  return ui.root;
}
