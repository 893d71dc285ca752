// Keeping an open model's record current: its job goes on, and others may rename or delete it.

import { call, isActive } from "../shared/api.js";
import { isPassing, latest } from "../shared/loading.js";

const [WHILE_TRAINING, OTHERWISE] = [400, 3000]; // milliseconds between looks

/**
 * Call `show(model)` with the record that an id or a name stands for, until `signal` ends it; or `fail(error)`.
 * Returns `refresh()`, which looks at once.
 */
export function watch(reference, signal, show, fail) {
  const nextRequest = latest();
  let timer, model;

  async function refresh() {
    clearTimeout(timer);
    const own = AbortSignal.any([signal, nextRequest()]);
    try {
      if (!model || !document.hidden) {
        model = await call("GET", `models/${reference}`, { signal: own });
        show(model);
      }
    } catch (error) {
      if (own.aborted) return;
      fail(error);
      if (!isPassing(error)) return;
    }
    timer = setTimeout(refresh, model && isActive(model) ? WHILE_TRAINING : OTHERWISE);
  }

  document.addEventListener("visibilitychange", refresh, { signal });
  refresh();
  return refresh;
}
