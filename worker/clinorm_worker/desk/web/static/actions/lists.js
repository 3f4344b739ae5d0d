// Loading rows, moving among them, and marking them.

import { call } from "../core/api.js";
import { $ } from "../core/dom.js";
import { blankDraft, changed, markedRows, selected, state, statusChanged } from "../core/state.js";

let latestLoad = 0;

const fetchRows = () => call("rows", { view: state.view.name, text: $("#filter").value, offset: state.offset });

/** A search that is being typed is for the row that comes next, and stays. */
export function resetDraft() {
  state.draft = blankDraft();
  if (document.activeElement === $("#search")) return;
  state.found = null;
  $("#search").value = "";
}

/**
 * Loads the list afresh, and selects the first of `keys` that it has, or else the row at `at`. A row given as
 * `next` is put there and selected. Marks stay on the rows that have not changed.
 */
export async function load({ keys = [], at = 0, next = null } = {}) {
  const turn = ++latestLoad;
  const { rows: fetched, ...listing } = await fetchRows();
  if (turn !== latestLoad) return;
  if (!fetched.length && state.offset) {
    state.offset = Math.max(0, state.offset - listing.page);
    return load({ at: listing.page, next });
  }
  const rows = fetched.filter((row) => row.key !== next?.key);
  const kept = keys.map((key) => rows.findIndex((row) => row.key === key)).find((index) => index >= 0);
  at = kept ?? Math.max(0, Math.min(at, rows.length - 1));
  if (next) rows.splice(at, 0, next);
  const unchanged = markedRows().filter((old) => rows.some((row) => row.key === old.key && row.seen === old.seen));
  Object.assign(state, { rows, listing, at, marked: new Set(unchanged.map((row) => row.key)) });
  resetDraft();
  changed();
}

/**
 * Brings in new rows and counts while the coder reads. The selected row is never swapped for another, even
 * if someone else has decided it: a key would then land on something unseen, where now it gets a conflict.
 */
export async function refresh() {
  const turn = latestLoad;
  const { rows, ...listing } = await fetchRows();
  if (turn !== latestLoad || state.marked.size) return;
  const current = selected();
  let at = current ? rows.findIndex((row) => row.key === current.key) : 0;
  if (at < 0) rows.splice((at = Math.min(state.at, rows.length)), 0, current);
  else if (current && state.view.decides) rows[at] = { ...current, count: rows[at].count };
  const differs = JSON.stringify([rows, listing]) !== JSON.stringify([state.rows, state.listing]);
  Object.assign(state, { rows, listing, at });
  if (differs) changed({ quietly: true });
}

export async function loadStatus() {
  state.status = await call("status");
  state.trouble = "";
  statusChanged();
}

export function select(at) {
  state.at = at;
  if (!state.marked.size) resetDraft();
  changed();
}

function loadFrom(offset, at = 0) {
  state.offset = Math.max(0, offset);
  state.marked.clear();
  return load({ at });
}

export const filter = () => loadFrom(0);

export function turnPage(step) {
  const { more, page } = state.listing;
  if (step > 0 ? more : state.offset) return loadFrom(state.offset + step * page, step > 0 ? 0 : page);
}

export function move(step) {
  const at = state.at + step;
  if (at >= 0 && at < state.rows.length) return select(at);
  if (!state.marked.size) return turnPage(step);
}

export function show(view) {
  if (view === state.view) return load();
  Object.assign(state, { view, rows: null, listing: null, message: null, offers: [] });
  $("#filter").value = "";
  history.replaceState(null, "", `#${view.name}`);
  changed();
  return loadFrom(0);
}

export const nextView = (step) => show(state.views.at((state.views.indexOf(state.view) + step) % state.views.length));

export function mark(row) {
  if (!state.marked.size) resetDraft();
  if (!state.marked.delete(row.key)) state.marked.add(row.key);
  if (!state.marked.size) resetDraft();
  changed();
}

export function markAll() {
  const all = state.marked.size === state.rows.length;
  state.marked = new Set(all ? [] : state.rows.map((row) => row.key));
  resetDraft();
  changed();
}

export function cancel() {
  state.marked.clear();
  state.offers.shift();
  state.message = null;
  resetDraft();
  changed();
}
