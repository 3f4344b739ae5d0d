// Setting up a decision, making it, and taking it back.

import { call } from "./api.js";
import { $, counted } from "./dom.js";
import { draw } from "./draw.js";
import { load, loadStatus, resetDraft, show } from "./lists.js";
import { ASSERTIONS, exampleOf, isAlone, selected, state, targets } from "./state.js";
import { outcome, reach } from "./words.js";

const CONFLICT = 409;
const UNDO_DEPTH = 200;
const UNLIKELY = ["no_match", "different_number", "different_side", "opposite_meaning"];

// Kept for as long as the tab is open, through reloads. It holds no entry text.
const undoable = () => JSON.parse(sessionStorage.undoable ?? "[]");
const keepUndoable = (steps) => (sessionStorage.undoable = JSON.stringify(steps.slice(-UNDO_DEPTH)));

export function say(text, more = {}) {
  state.message = { text, ...more };
  draw();
}

/** Gives null if the desk refused, having told the coder why. */
async function send(name, body) {
  try {
    return await call(name, { ...body, author: $("#name").value });
  } catch (refusal) {
    const unsure = refusal.status === 0 ? " When it is back, Decisions shows whether this was saved." : "";
    say(refusal.message + unsure, { bad: true });
    if (refusal.status === CONFLICT) await load({ keys: [selected()?.key], at: state.at });
    return null;
  }
}

/** Decides the selected row or the marked ones. `codesFor` gives each row's codes. */
export async function decide(action, codesFor = () => [], comment = "") {
  const rows = targets();
  const choices = rows.map((row) => ({
    action,
    comment,
    codes: codesFor(row),
    text: row.text,
    seen: row.seen,
    alone: isAlone(row),
    entry: exampleOf(row),
    assertion: state.draft.assertion,
  }));
  const made = await send("decide", { choices });
  if (!made) return;
  keepUndoable([...undoable(), { ids: made.map(({ id }) => id), view: state.view }]);
  const [first] = made;
  const narrowed = made.filter((decision, i) => decision.scope === "entry" && !choices[i].alone).length;
  const text =
    made.length > 1
      ? `${action === "flag" ? "Flagged" : "Decided"} ${made.length} rows.`
      : `“${first.text}”: ${outcome(first)}${action === "flag" ? "" : `, for ${reach(first)}`}.`;
  state.message = { text: text + (narrowed ? " This has to be decided entry by entry." : ""), undo: true };
  // A row that still has entries stays selected; otherwise the next one below is.
  const keys = state.rows.slice(state.rows.indexOf(rows[0])).map((row) => row.key);
  await load({ keys, at: state.at });
  loadStatus().catch(() => {});
}

/** The coder has pointed at a concept: a candidate, or something found in the thesaurus. */
export function choose(option, { add = false } = {}) {
  if (!option.selectable) {
    $("#search").value = option.code;
    $("#search").focus();
    say(`${option.code} is a category. Choose a code under it.`);
    return search();
  }
  const { draft } = state;
  if (!add && !draft.picked) return decide("code", () => [option.code]);
  const others = (draft.picked ?? []).filter(({ code }) => code !== option.code);
  draft.picked = others.length < (draft.picked ?? []).length ? others : [...others, option];
  endSearch();
}

/** In bulk nobody reads each candidate, so one that the model itself speaks against is not given. */
export const hasLikelyFirst = (row) => row.candidates[0]?.selectable && !UNLIKELY.includes(row.reason);

export function approve(position) {
  const rows = targets();
  if (!state.marked.size) return rows[0].candidates[position] && choose(rows[0].candidates[position]);
  if (position > 0 || state.draft.picked) return say("With rows marked, 1 gives each its first candidate.");
  const lacking = rows.find((row) => !hasLikelyFirst(row));
  if (lacking) return say(`“${lacking.text}” has no likely candidate. Unmark it, and decide it by itself.`, { bad: true });
  return decide("code", (row) => [row.candidates[0].code]);
}

export function confirmPicked() {
  const codes = state.draft.picked?.map(({ code }) => code);
  if (codes?.length) return decide("code", () => codes);
}

export async function undo() {
  const steps = undoable();
  const step = steps.pop();
  if (!step) return say("There is nothing to undo in this tab. Earlier decisions can be undone in Decisions.");
  const undone = await takeBack(step.ids, steps);
  if (!undone) return;
  const { message } = state;
  await show(step.view);
  state.message = message;
  const row = state.rows.findIndex((candidate) => candidate.text === undone[0].text);
  if (row >= 0) state.at = row;
  draw();
}

export async function undoSelected() {
  const ids = targets().flatMap((row) => (row.undone ? [] : [row.id]));
  if (!ids.length) return say("That has already been undone.");
  const steps = undoable().map((step) => ({ ...step, ids: step.ids.filter((id) => !ids.includes(id)) }));
  if (await takeBack(ids, steps.filter((step) => step.ids.length))) await load({ at: state.at });
}

async function takeBack(ids, stepsLeft) {
  const undone = await send("undo", { ids });
  if (undone || state.message.text.includes("already undone")) keepUndoable(stepsLeft);
  if (!undone) return null;
  const forgotten = undone.reduce((sum, decision) => sum + decision.forgotten, 0);
  const what = undone.length > 1 ? `${undone.length} decisions` : `“${undone[0].text}”: ${outcome(undone[0])}`;
  const beyond = ` ${counted(forgotten, "entry", "entries")} had left the desk, and will be corrected only if still on Kafka.`;
  state.message = { text: `Undone: ${what}.${forgotten ? beyond : ""}` };
  loadStatus().catch(() => {});
  return undone;
}

export function setDraft(changes) {
  Object.assign(state.draft, changes);
  draw();
}

export const switchScope = () => setDraft({ alone: !isAlone(targets()[0]) });

export function setAssertion(assertion) {
  const own = state.marked.size ? null : exampleOf(selected())?.assertion;
  setDraft({ assertion: assertion === own ? null : assertion });
}

export function nextAssertion() {
  const example = exampleOf(targets()[0]);
  if (!example) return;
  const now = state.draft.assertion ?? (state.marked.size ? null : example.assertion);
  setAssertion(ASSERTIONS[(ASSERTIONS.indexOf(now) + 1) % ASSERTIONS.length]);
}

export const setExample = (example) => setDraft({ example, assertion: null });

export const nextExample = () => setExample((state.draft.example + 1) % (selected().examples.length || 1));

export const switchSeveral = () => setDraft({ picked: state.draft.picked ? null : [] });

export async function search() {
  const text = $("#search").value;
  const options = text.trim() ? await call("search", { text }) : null;
  if (text !== $("#search").value) return;
  state.found = options && { text, options, at: Math.max(0, options.findIndex((option) => option.selectable)) };
  draw();
}

export function endSearch() {
  $("#search").value = "";
  $("#search").blur();
  state.found = null;
  draw();
}

export function cancel() {
  state.marked.clear();
  state.message = null;
  resetDraft();
  draw();
}
