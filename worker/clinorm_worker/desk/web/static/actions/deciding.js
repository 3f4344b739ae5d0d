// Making decisions: on the selected row, on the marked ones, and on what is offered afterwards.

import { $ } from "../core/dom.js";
import { changed, exampleOf, isAlone, say, selected, state, targets } from "../core/state.js";
import { readTo, replaced } from "../core/turns.js";
import { outcome, reach, t } from "../core/words.js";
import { load } from "./lists.js";
import { browse, endSearch } from "./searching.js";
import { takeStep } from "./steps.js";

const CONFLICT = 409;

/** The entry as it is on the screen. The desk refuses a decision on one that has changed since. */
function shown(example) {
  return example && (({ id, revision, text, start, assertion }) => ({ id, revision, text, start, assertion }))(example);
}

/** From the selected row down, so that a row that has gone gives way to the next. */
const keysFrom = (row) => state.rows.slice(Math.max(0, state.rows.indexOf(row))).map(({ key }) => key);

/** Gives null if the desk refused or did not reply, having told the coder. */
async function send(name, body, size) {
  try {
    return await takeStep(name, body, size);
  } catch (refusal) {
    say(refusal.isFinal ? refusal.message : t("said.unsure"), { bad: true });
    if (refusal.status === CONFLICT) await moveOn(selected());
    return null;
  }
}

async function moveOn(row, next = null) {
  await load({ keys: keysFrom(row), at: state.at, next });
  replaced();
}

function report(answer, choices, left) {
  const [first] = answer.decisions;
  const told = { text: first.text, outcome: outcome(first), reach: reach(first) };
  const many = first.action === "flag" ? "said.flagged_rows" : "said.decided_rows";
  return [
    choices.length > 1 ? t(many, { count: choices.length }) : t("said.decided", told),
    answer.narrowed > 0 && t("said.narrowed"),
    answer.kept > 0 && t("said.kept", { count: answer.kept }),
    answer.departed > 0 && t("said.departed", { count: answer.departed }),
    answer.next && t("said.held_back"),
    left > 0 && t("said.left_marked", { count: left }),
  ].filter(Boolean).join(" ");
}

/** `fieldsFor` gives what is particular to each row, such as its codes. */
async function decide(action, rows, fieldsFor = () => ({})) {
  const left = targets().length - rows.length;
  if (!rows.length) return say(t("said.left_marked", { count: left }), { bad: true });
  const choices = rows.map((row) => ({
    action,
    text: row.text,
    seen: row.seen,
    alone: isAlone(row),
    entry: shown(exampleOf(row)),
    assertion: state.draft.assertion,
    ...fieldsFor(row),
  }));
  $("#search").value = ""; // what is typed from now on is for the next row
  const answer = await send("decide", { choices, in_bulk: state.marked.size > 0 }, rows.length);
  if (!answer) return;
  state.message = { text: report(answer, choices, left), undo: true };
  state.offers = answer.offers.map((offer) => ({ ...offer, decision: answer.decisions[0] }));
  if (state.found?.text !== $("#search").value) state.found = null;
  $(".many")?.scrollTo(0, 0);
  await moveOn(rows[0], answer.next);
}

/** Nothing below the edge of the screen gets a code: the coder is taken through the list first. */
function hasSeen(list, items) {
  const seen = readTo($(list), items);
  if (!seen) say(t("said.read_on"));
  return seen;
}

const hasSeenMarked = () => !state.marked.size || hasSeen(".many", "tr.codable");

/** Marked rows that need a look of their own stay marked. */
function give(codes) {
  const rows = state.marked.size ? targets().filter((row) => !row.needs_look) : targets();
  return decide("code", rows, () => ({ codes }));
}

export const noCode = () => decide("no_code", targets());

/** A row of one entry is flagged as that entry, so the comment never shows on a later patient's. */
export function flag(comment) {
  const fieldsFor = (row) => ({ comment, alone: isAlone(row) || row.count === 1, replies_to: row.flags[0]?.id });
  return decide("flag", targets(), fieldsFor);
}

/** The coder has pointed at a concept: a candidate, or something found in the thesaurus. */
export function choose(option, { add = false } = {}) {
  if (!option.selectable) return browse(option.code, { inside: true });
  const { draft } = state;
  if (!add && !draft.picked && !hasSeenMarked()) return;
  $("#search").blur();
  if (!add && !draft.picked) return give([option.code]);
  const others = (draft.picked ?? []).filter(({ code }) => code !== option.code);
  draft.picked = others.length < (draft.picked ?? []).length ? others : [...others, option];
  replaced();
  endSearch();
}

export function approve(position) {
  const rows = targets();
  if (!state.marked.size) return rows[0].candidates[position] && choose(rows[0].candidates[position]);
  if (position > 0 || state.draft.picked) return say(t("said.only_first"));
  if (!hasSeen(".many", "tr.likely")) return;
  return decide("approve", rows.filter((row) => row.likely), (row) => ({ codes: [row.candidates[0].code] }));
}

export function confirmPicked() {
  const codes = state.draft.picked.map(({ code }) => code);
  if (codes.length && hasSeenMarked()) return give(codes);
}

const EXTENSIONS = {
  alike({ action, codes }, items) {
    const choice = ({ text, seen, entry }) => ({ action, codes: codes.map(({ code }) => code), text, seen, entry });
    return ["decide", { choices: items.map(choice), in_bulk: true }];
  },
  kept: (decision, items) => ["overrule", { like: decision.id, ids: items.map(({ id }) => id) }],
};

/** Gives the last decision's answer to the ticked items of the offer. */
export async function acceptOffer() {
  const [offer] = state.offers;
  const items = offer.items.filter((item) => item.ticked);
  if (!items.length) return say(t("offer.none_ticked"));
  if (!hasSeen("#offer ul", "li:has(:checked)")) return;
  if (!(await send(...EXTENSIONS[offer.kind](offer.decision, items), items.length))) return;
  state.offers.shift();
  state.message = { text: t(`offer.${offer.kind}_done`, { count: items.length, outcome: outcome(offer.decision) }), undo: true };
  const row = selected();
  await moveOn(row, row?.reason === "held_back" ? row : null);
}

export function declineOffer() {
  state.offers.shift();
  replaced();
  changed();
}
