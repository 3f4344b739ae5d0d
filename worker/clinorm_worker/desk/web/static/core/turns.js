// One action at a time. What comes meanwhile is dropped, as it would land on a row that nobody has seen.

import { complain } from "./state.js";

const DOUBLE_CLICK = 600; // milliseconds
const DOUBLE_PRESS = 250; // milliseconds, in which nobody reads a row
const SAME_SPOT = 8; // pixels

let pending = null;

export const isBusy = () => pending !== null;

/** An action that `waits` does not depend on the row shown, and so can be done afterwards. */
export function perform(action, { waits = false } = {}) {
  if (pending) return waits ? pending.then(() => perform(action, { waits })) : undefined;
  const running = action();
  if (!(running instanceof Promise)) return;
  document.body.ariaBusy = "true";
  pending = running.catch(complain).finally(() => {
    pending = null;
    document.body.ariaBusy = "false";
  });
}

let last = { timeStamp: 0 };
let replacedAt = 0;

/** Swallows the second half of a double click if the first has put something else under the pointer. */
export function guardClick(event) {
  if (!event.detail) return; // made with the keyboard
  const sameSpot = Math.hypot(event.clientX - last.clientX, event.clientY - last.clientY) < SAME_SPOT;
  const soon = event.detail > 1 || event.timeStamp - replacedAt < DOUBLE_CLICK;
  if (sameSpot && soon && replacedAt > last.timeStamp) {
    event.stopPropagation();
    event.preventDefault();
  } else {
    last = event;
  }
}

let pressed = {};

/** Whether a key has come twice, and its first press has only just put something else on the screen. */
export function isDoublePress({ key, timeStamp }) {
  const before = pressed;
  pressed = { key, timeStamp };
  return key === before.key && replacedAt > before.timeStamp && timeStamp - replacedAt < DOUBLE_PRESS;
}

/** Whether a list has been scrolled as far as the last of these items. If not, its next screenful is shown. */
export function readTo(list, items) {
  const last = [...list.querySelectorAll(items)].at(-1);
  if (!last || last.getBoundingClientRect().bottom <= list.getBoundingClientRect().bottom + 2) return true;
  list.scrollBy(0, Math.max(list.clientHeight - 30, 20));
  replaced();
  return false;
}

/** Notes that what is under the pointer has been replaced. */
export const replaced = () => (replacedAt = performance.now());
