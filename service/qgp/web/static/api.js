// Calls to the service. Paths are relative, so the page also works behind a proxy's prefix.

const KEY = "qgp-key";
const MEDIA = {
  parquet: "application/vnd.apache.parquet",
  xlsx: "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
};

/** The API key, kept only as long as the tab. */
export const key = {
  get: () => sessionStorage.getItem(KEY) ?? "",
  set: (value) => sessionStorage.setItem(KEY, value),
};

/** Fires "unauthorized" when a key is needed, and "models" when the list of models has changed. */
export const events = new EventTarget();

/** The response, or an Error with the server's cause and its `status`. Lists in `query` repeat their key. */
export async function send(method, path, { query = {}, json, file, accept, signal, token = key.get() } = {}) {
  const pairs = Object.entries(query).flatMap(([name, value]) => [value].flat().map((item) => [name, item]));
  const search = new URLSearchParams(pairs.filter(([, value]) => value !== "" && value != null));
  const headers = new Headers({ Accept: accept ?? "application/json" });
  if (token) headers.set("Authorization", `Bearer ${token}`);
  if (json) headers.set("Content-Type", "application/json");
  if (file) headers.set("Content-Type", MEDIA[file.name.split(".").pop().toLowerCase()] ?? "text/csv");

  const body = file ?? JSON.stringify(json);
  const response = await fetch(`${path}?${search}`, { method, headers, body, signal }).catch((error) => {
    throw error.name === "AbortError" ? error : new Error("The server does not answer. Is it still running?");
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
