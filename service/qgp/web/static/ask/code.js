// The call that gives what the page shows, ready to copy.

import { key } from "../shared/api.js";
import { template } from "../shared/dom.js";

const shellWord = (text) => `'${text.replaceAll("'", "'\\''")}'`;
const python = (value) => (value === null ? "None" : JSON.stringify(value));
const pairs = (row, literal) =>
  Object.entries(row)
    .map(([name, value]) => `${literal(name)}: ${literal(value)}`)
    .join(", ");

// Neither holds the key itself: both read it from QGP_API_KEY, so a pasted call leaks nothing.
const WRITERS = {
  curl: (url, model, row, tau) =>
    [
      `curl ${shellWord(`${url}/models/${model}/quantiles`)}`,
      ...(key.get() ? ['-H "Authorization: Bearer $QGP_API_KEY"'] : []),
      "-H 'Content-Type: application/json'",
      `-d ${shellWord(`{"x": [{${pairs(row, JSON.stringify)}}], "tau": [${tau}]}`)}`,
    ].join(" \\\n  "),
  python: (url, model, row, tau) =>
    [
      "import qgp",
      "",
      `client = qgp.Client(${python(url)})${key.get() ? "  # reads QGP_API_KEY" : ""}`,
      `row = {${pairs(row, python)}}`,
      `print(client.quantiles(${python(model)}, [row], tau=[${tau}]))`,
    ].join("\n"),
};

export function codeCard(source, selection) {
  const ui = template("code");
  const url = new URL(".", location).href.slice(0, -1);

  function compose() {
    const writer = WRITERS[ui.language.querySelector(":checked").value];
    ui.code.textContent = writer(url, source.reference, selection.row, selection.levels.join(", "));
    ui.copy.textContent = "Copy";
  }

  ui.copy.onclick = async () => {
    // Browsers offer the clipboard only on https and on localhost.
    if (!navigator.clipboard) {
      getSelection().selectAllChildren(ui.code);
      ui.copy.textContent = "Selected: press Ctrl+C";
      return;
    }
    await navigator.clipboard.writeText(ui.code.textContent);
    ui.copy.textContent = "Copied";
  };
  ui.language.onchange = compose;
  for (const field of ["row", "tau"]) selection.addEventListener(field, compose);
  source.addEventListener("answers", compose);
  compose();
  return ui.root;
}
