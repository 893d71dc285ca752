// The bundled tables, to try without a file of one's own.

import { call, send } from "../shared/api.js";
import { html, template } from "../shared/dom.js";
import { attempt, loader } from "../shared/loading.js";

/** `open(file, example)` is called with the one that is chosen. */
export function examplesCard(open) {
  const ui = template("examples");

  function button(example) {
    const { name, title, about, source } = example;
    const parts = [html("strong", {}, title), html("span", {}, about), html("small", { class: "muted" }, source)];
    const root = html("button", {}, ...parts);
    const fetched = async () => new File([(await send("GET", `examples/${name}.csv`)).body], `${name}.csv`);
    root.onclick = () => attempt(ui.error, async () => open(await fetched(), example), root);
    return root;
  }

  loader(ui.error, async () => ui.list.append(...(await call("GET", "examples/examples.json")).map(button)))();
  return ui.root;
}
