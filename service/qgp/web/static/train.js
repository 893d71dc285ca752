// The first view: choose a table and its target, and start training.

import { call, modelsChanged, openNew, parsed, send } from "./api.js";
import { attempt, html, onSubmit, option, template } from "./dom.js";
import { controlNamed, flagging, isAbout, unflag } from "./faults.js";
import { listed } from "./format.js";
import { importCard } from "./import.js";
import { previewLines } from "./preview.js";
import { Roles, roleOf } from "./roles.js";
import { tableUpload } from "./upload.js";

/** The types of column that each part can be given to; by default, all. */
const SUITED = { time: ["datetime", "number"], event: ["number", "category"], weight: ["number"] };
const UNSET = { time: "None", group: "None", event: "None", weight: "All equal" };

function exampleButton({ title, about, source }, open) {
  const parts = [html("strong", {}, title), html("span", {}, about), html("small", { class: "muted" }, source)];
  return Object.assign(html("button", {}, ...parts), { onclick: open });
}

/** `started()` is called once a model has been made, after which the view is of no more use. */
export function trainView(started) {
  const ui = template("train");
  let roles, preview, lines, parts;

  const table = tableUpload({
    prompt: "Drop a table here, or choose a file",
    hint: "CSV, Parquet or Excel, with the column names in the first row",
    reset() {
      roles = new Roles();
      ui.form.reset();
      ui.options.open = false;
    },
    show(read) {
      preview = read;
      ui.form.hidden = !preview;
      if (!preview) return;
      lines = previewLines(preview.columns, roles, render);
      ui.columns.replaceChildren(...lines.map((line) => line.root));
      ui.options.open ||= Boolean(ui.lower.value || ui.upper.value); // a bound is never at work unseen
      render();
    },
  });

  function offer(select, part, value, unset = UNSET[part]) {
    const columns = preview.columns.filter(({ name, type }) => name && (SUITED[part]?.includes(type) ?? true));
    select.replaceChildren(...(unset ? [option("", unset)] : []), ...columns.map(({ name }) => option(name)));
    select.value = value;
  }

  function render() {
    parts = roles.resolve(preview);
    for (const part of ["target", "time", "event", "weight"]) offer(ui[part], part, parts[part]);
    offer(ui.group, "group", parts.group[0] ?? "");
    offer(ui.subgroup, "group", parts.group[1] ?? "", "And no other column");
    ui.subgroup.hidden = !parts.group.length;
    ui.horizon.disabled = ui.horizon.closest(".field").hidden = !parts.time;
    const proposed = parts.proposed.map((part) => `${listed([parts[part]].flat(), 2)} as the ${part}`);
    ui.proposed.textContent = proposed.length
      ? `The table's layout suggests ${listed(proposed, 2)}. Choose None if not.`
      : "";
    for (const line of lines) line.update(roleOf(parts, line.name));
    ui.error.textContent = "";
    unflag(ui.form);
  }

  function fields() {
    const { proposed, ...columns } = parts;
    const free = preview.columns.map(({ name }) => name).filter((name) => !roleOf(parts, name));
    const used = free.filter((name) => !roles.excluded.has(name));
    const features = [...(parts.time ? [parts.time] : []), ...parts.group, ...used];
    if (free.length && !features.length) throw new Error("Choose at least one column to predict from.");
    const typed = [...new FormData(ui.form)].map(([name, text]) => [name, text.trim()]);
    const categorical = used.filter((name) => roles.categorical.has(name));
    return {
      ...Object.fromEntries(typed),
      ...columns,
      features: used.length < free.length ? features : [],
      categorical,
    };
  }

  async function train() {
    const reply = await table.post("models", { query: fields(), once: true }, ui.form);
    if (reply.isSuperseded) return modelsChanged(); // the form is the next file's by now
    openNew(await parsed(reply), ui.root);
    started();
  }

  function locate(error) {
    const part = ["target", "time", "event", "weight"].find((each) => isAbout(error, parts[each]));
    return ui[part] ?? controlNamed(ui.form, error);
  }

  async function openExample({ name, target, event }) {
    const { body } = await send("GET", `examples/${name}.csv`);
    const reading = table.choose(new File([body], `${name}.csv`));
    roles.choose("target", [target]);
    if (event) roles.choose("event", [event]);
    await reading;
    ui.train.focus({ preventScroll: true });
    table.root.scrollIntoView();
  }

  async function showExamples() {
    const examples = await call("GET", "examples/examples.json");
    ui.examples.append(
      ...examples.map((each) => exampleButton(each, () => attempt(ui.trouble, () => openExample(each)))),
    );
  }

  function choose(part, ...selects) {
    for (const select of selects) {
      select.onchange = () => {
        roles.choose(part, selects[0].value ? selects.map(({ value }) => value).filter(Boolean) : []);
        render();
      };
    }
  }

  for (const part of ["target", "time", "event", "weight"]) choose(part, ui[part]);
  choose("group", ui.group, ui.subgroup);
  ui.form.before(table.root);
  ui.writing.append(importCard());
  onSubmit(ui.form, () => attempt(ui.error, () => flagging(ui.form, train, locate), ui.train));
  attempt(ui.trouble, showExamples);
  return ui.root;
}
