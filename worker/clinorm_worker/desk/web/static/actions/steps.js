// A step is one thing that a coder did, which may be many decisions. The page names it before it is sent, so
// a step whose reply was lost can be sent again without harm, and can be undone.

import { change } from "../core/api.js";
import { $ } from "../core/dom.js";
import { state } from "../core/state.js";
import { loadStatus } from "./lists.js";

const DEPTH = 200;

const coder = () => $("#name").value.trim() || state.status?.name;

/** The coder's own steps in this tab, through reloads. They hold no entry text. */
export function steps() {
  const kept = JSON.parse(sessionStorage.steps ?? "{}");
  return kept.coder === coder() ? (kept.steps ?? []) : [];
}

const keep = (steps) => (sessionStorage.steps = JSON.stringify({ coder: coder(), steps: steps.slice(-DEPTH) }));

export const forget = (id) => keep(steps().filter((step) => step.id !== id));

const newId = () => Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");

let unanswered = null;

/** Sends a step of `size` rows. Throws if it is refused, or if no reply comes. */
export async function takeStep(name, body, size) {
  const asked = JSON.stringify([coder(), name, body]);
  const again = unanswered?.asked === asked && steps().some((step) => step.id === unanswered.id);
  const id = again ? unanswered.id : newId();
  if (!again) keep([...steps(), { id, size, view: state.view.name }]);
  try {
    const answer = await change(name, { ...body, step: id });
    unanswered = null;
    loadStatus().catch(() => {});
    return answer;
  } catch (refusal) {
    if (!refusal.isFinal) unanswered = { asked, id };
    else if (!again) forget(id);
    throw refusal;
  }
}
