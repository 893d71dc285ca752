// Calls to the service. Paths are relative, so the page also works behind a proxy's prefix.

const KEY = "qgp-key";

// The server tells any other file's format from its first bytes.
const mediaType = (file) => (/\.(csv|tsv|txt)$/i.test(file.name) ? "text/csv" : "application/octet-stream");

/** The API key, kept only as long as the tab. */
export const key = {
  get: () => sessionStorage.getItem(KEY) ?? "",
  set: (value) => sessionStorage.setItem(KEY, value),
};

/** Fires "unauthorized" when a key is needed, and "models" when the list of models has changed. */
export const events = new EventTarget();

/** A browser will not read a file that was saved again after it was chosen, and `fetch` does not say so. */
async function whyUnsent(file) {
  try {
    await file?.slice(0, 1).arrayBuffer();
    return "The server does not answer. Is it still running?";
  } catch {
    return `${file.name} has changed since you chose it, or cannot be opened. Drop or choose it again.`;
  }
}

/** The response, or an Error with the server's cause and its `status`. Lists in `query` repeat their key. */
export async function send(method, path, { query = {}, json, file, accept, signal, token = key.get() } = {}) {
  // An empty field is not set, but in a list, "" is the name of a column that has none.
  const given = Object.entries(query).filter(([, value]) => value !== "" && value != null);
  const search = new URLSearchParams(given.flatMap(([name, value]) => [value].flat().map((item) => [name, item])));
  const headers = new Headers({ Accept: accept ?? "application/json" });
  if (token) headers.set("Authorization", `Bearer ${token}`);
  if (json) headers.set("Content-Type", "application/json");
  if (file) headers.set("Content-Type", mediaType(file));

  const body = file ?? JSON.stringify(json);
  const response = await fetch(`${path}?${search}`, { method, headers, body, signal }).catch(async (error) => {
    throw error.name === "AbortError" ? error : new Error(await whyUnsent(file));
  });
  if (response.ok) return response;
  if (response.status === 401) events.dispatchEvent(new Event("unauthorized"));
  const problem = await response.json().catch(() => ({}));
  const message = problem.detail ?? `The server answered ${response.status} ${response.statusText}.`;
  throw Object.assign(new Error(message), { status: response.status });
}

export const call = async (...request) => (await send(...request)).json();

export const modelsChanged = () => events.dispatchEvent(new Event("models"));

export const isActive = (model) => model.status === "queued" || model.status === "running";
