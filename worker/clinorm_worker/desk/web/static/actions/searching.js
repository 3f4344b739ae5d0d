// Finding a concept: by words or code, or by walking the classification.

import { call } from "../core/api.js";
import { $ } from "../core/dom.js";
import { changed, selected, state } from "../core/state.js";
import { replaced } from "../core/turns.js";

export async function search() {
  const text = $("#search").value;
  const found = text.trim() ? await call("search", { text }) : null;
  if (text !== $("#search").value) return;
  state.found = found && { ...found, text };
  changed();
}

export function endSearch() {
  $("#search").value = "";
  $("#search").blur();
  state.found = null;
  changed();
}

/** Only what is on the screen can be chosen, never the results of an earlier keystroke. */
export function highlighted() {
  const { found } = state;
  return found && (found.place || found.text === $("#search").value) ? found.options[found.at] : undefined;
}

export function moveHighlight(step) {
  const { found } = state;
  if (!found?.options.length) return;
  found.at = found.at === null ? 0 : (found.at + step + found.options.length) % found.options.length;
  changed();
}

/** Shows a concept among its siblings or, with `inside`, the concepts under it. */
export async function browse(code, { inside = false } = {}) {
  state.found = await call("place", { code, inside });
  $("#search").blur();
  replaced();
  changed();
}

export const browsable = () => highlighted() ?? (state.marked.size ? undefined : selected().candidates[0]);

export function walkUp() {
  const parent = state.found.place.at(-1);
  if (parent) return browse(parent.code);
}

export function walkDown() {
  const option = highlighted();
  if (option?.children) return browse(option.code, { inside: true });
}
