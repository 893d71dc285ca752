// A ready model, as its cards ask it.

import { call } from "../shared/api.js";
import { loader } from "../shared/loading.js";

/**
 * `reference` is the name that the model is served under, whose answers follow its outcomes, or else its id.
 * Fires "model" when the record has changed, and "answers" when a question may get another answer than before.
 */
export class Source extends EventTarget {
  /** Every name that it was trained for, or has been seen to hold. */
  everNamed = new Set();

  /** `life` is aborted once the model is no longer on show. */
  constructor(life) {
    super();
    this.life = life;
  }

  follow(model, reference) {
    const hasMoved = reference !== this.reference;
    Object.assign(this, { model, reference });
    for (const name of [...model.names, model.name]) if (name) this.everNamed.add(name);
    this.dispatchEvent(new Event("model"));
    if (hasMoved) this.answersChanged();
  }

  answersChanged() {
    this.dispatchEvent(new Event("answers"));
  }

  path(route) {
    return `models/${this.reference}/${route}`;
  }

  ask(route, json, signal) {
    return call("POST", this.path(route), { json, signal });
  }

  get(route, query, signal) {
    return call("GET", this.path(route), { query, signal });
  }

  loader(alert, work) {
    return loader(alert, work, this.life);
  }

  /** A `loader` for what is shown of the model's answers: it loads now, and whenever those change. */
  keepLoaded(alert, work) {
    const load = this.loader(alert, work);
    this.addEventListener("answers", load);
    queueMicrotask(load); // once the card that asks has been built
    return load;
  }
}
