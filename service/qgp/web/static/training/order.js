// The number columns along which the answers may only rise, or only fall.

import { checkbox } from "../shared/dom.js";

const DIRECTIONS = ["increasing", "decreasing"];

/** List these columns in the training `form`, if the fields apply or a column is ticked. `order` keeps the ticks. */
export function offerOrder(form, names, order, applies) {
  const isShown = names.some((name) => applies || order.has(name));
  const boxesOf = (direction) => form.elements[direction].querySelector(".chips");
  for (const direction of DIRECTIONS) {
    const boxes = boxesOf(direction);
    boxes.closest(".field").hidden = !isShown;
    boxes.replaceChildren(...names.map((name) => checkbox(name, order.get(name) === direction)));
    boxes.onchange = ({ target: { value, checked } }) => {
      if (checked) order.set(value, direction);
      else order.delete(value);
      const opposite = boxesOf(DIRECTIONS.find((each) => each !== direction));
      opposite.querySelectorAll("input")[names.indexOf(value)].checked = false;
    };
  }
}

/** The training fields for those of `names` that are ticked. */
export const orderFields = (names, order) =>
  Object.fromEntries(DIRECTIONS.map((direction) => [direction, names.filter((name) => order.get(name) === direction)]));
