// Small things that every part of the page is drawn with.

import { h } from "../core/dom.js";
import { perform } from "../core/turns.js";

/** A button whose click waits its turn, and which leaves the keyboard with the page. */
export function button(classes, action, ...children) {
  const onclick = (event) => (event.stopPropagation(), event.currentTarget.blur(), perform(action));
  return h(`button${classes}`, { onclick }, ...children);
}

export const tag = (text, kind = "") => text && h(`span.tag.${kind}`, text);

/** Runs of words from the desk, with those that differ from another text highlighted. */
export const highlighted = (runs) => runs.flatMap(([run, differs]) => [" ", differs ? h("ins", run) : run]).slice(1);
