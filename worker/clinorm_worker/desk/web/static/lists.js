// Loading rows and moving among them.

import { call } from "./api.js";
import { $ } from "./dom.js";
import { draw, drawHeader } from "./draw.js";
import { VIEWS, blankDraft, selected, state } from "./state.js";

let latestLoad = 0;

const fetchRows = () => call("rows", { view: state.view, text: $("#filter").value, offset: state.offset });

export function resetDraft() {
  state.draft = blankDraft();
  state.found = null;
  $("#search").value = "";
}

/** Loads the list afresh, and selects the first of `keys` that it has, or else the row at `at`. */
export async function load({ keys = [], at = 0 } = {}) {
  const turn = ++latestLoad;
  const { rows, more, page } = await fetchRows();
  if (turn !== latestLoad) return;
  if (!rows.length && state.offset) {
    state.offset = Math.max(0, state.offset - page);
    return load({ at: page });
  }
  const kept = keys.map((key) => rows.findIndex((row) => row.key === key)).find((index) => index >= 0);
  Object.assign(state, { rows, more, page, at: kept ?? Math.max(0, Math.min(at, rows.length - 1)) });
  state.marked.clear();
  resetDraft();
  draw();
}

/**
 * Brings in new rows and counts while the coder reads. The selected row is never swapped for another, even
 * if someone else has decided it: a key would then land on something unseen, where now it gets a conflict.
 */
export async function refresh() {
  const turn = latestLoad;
  const { rows, more, page } = await fetchRows();
  if (turn !== latestLoad || state.marked.size) return;
  const current = selected();
  let at = current ? rows.findIndex((row) => row.key === current.key) : 0;
  if (at < 0) rows.splice((at = Math.min(state.at, rows.length)), 0, current);
  else if (current && state.view !== "decisions") rows[at] = { ...current, count: rows[at].count };
  const changed = JSON.stringify(rows) !== JSON.stringify(state.rows);
  Object.assign(state, { rows, more, page, at });
  if (changed) draw({ quietly: true });
}

export async function loadStatus() {
  state.status = await call("status");
  state.trouble = "";
  drawHeader();
}

export function select(at) {
  state.at = at;
  if (!state.marked.size) resetDraft();
  draw();
}

export function turnPage(step) {
  if (step > 0 ? !state.more : !state.offset) return;
  state.offset = Math.max(0, state.offset + step * state.page);
  return load({ at: step > 0 ? 0 : state.page });
}

export function move(step) {
  const at = state.at + step;
  if (at >= 0 && at < state.rows.length) return select(at);
  if (!state.marked.size) return turnPage(step);
}

export function show(view, keys = []) {
  if (view !== state.view) {
    Object.assign(state, { view, offset: 0, rows: null, message: null });
    $("#filter").value = "";
    history.replaceState(null, "", `#${view}`);
  }
  return load({ keys });
}

export function nextView(step) {
  const names = Object.keys(VIEWS);
  return show(names.at((names.indexOf(state.view) + step) % names.length));
}

export function mark(row) {
  if (!state.marked.size) resetDraft();
  if (!state.marked.delete(row.key)) state.marked.add(row.key);
  if (!state.marked.size) resetDraft();
  draw();
}

export function markAll() {
  const all = state.marked.size === state.rows.length;
  state.marked = new Set(all ? [] : state.rows.map((row) => row.key));
  resetDraft();
  draw();
}
