// Taking decisions back.

import { change } from "../core/api.js";
import { $ } from "../core/dom.js";
import { changed, say, selected, state, targets } from "../core/state.js";
import { replaced } from "../core/turns.js";
import { outcome, t } from "../core/words.js";
import { load, loadStatus, show } from "./lists.js";
import { forget, steps } from "./steps.js";

function confirmed(question) {
  const dialog = $("#confirm");
  dialog.querySelector("h2").textContent = question;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

function report(undone, size) {
  const forgotten = undone.reduce((sum, decision) => sum + decision.forgotten, 0);
  const text = t("said.undone", { count: size, text: undone[0].text, outcome: outcome(undone[0]) });
  state.message = { text: forgotten ? `${text} ${t("said.departed", { count: forgotten })}` : text };
  state.offers = [];
  state.marked.clear();
  loadStatus().catch(() => {});
}

export async function undoLastStep() {
  const step = steps().at(-1);
  if (!step) return say(t("said.nothing_to_undo"));
  if (step.size > 1 && !(await confirmed(t("dialogs.undo_many", { count: step.size })))) return;
  const undone = await change("undo", { step: step.id }).catch((refusal) => {
    if (["never_saved", "already_undone"].includes(refusal.cause)) forget(step.id);
    throw refusal;
  });
  forget(step.id);
  await show(state.views.find(({ name }) => name === step.view));
  report(undone, step.size);
  state.at = Math.max(0, state.rows.findIndex((row) => row.text === undone[0].text));
  replaced();
  changed();
}

/** The selection stays on the decision, so a second U cannot reach another. */
export async function undoSelected() {
  const rows = targets().filter((row) => !row.undone);
  if (!rows.length) return say(t("said.was_undone"));
  if (rows.length > 1 && !(await confirmed(t("dialogs.undo_many", { count: rows.length })))) return;
  const stay = selected();
  report(await change("undo", { ids: rows.map(({ id }) => id) }), rows.length);
  if (rows.includes(stay)) stay.undone = { author: $("#name").value || state.status.name, time: Date.now() };
  await load({ keys: [stay.key], at: state.at });
  if (selected()?.key !== stay.key) state.rows.splice(state.at, 0, stay); // new decisions pushed it off the page
  replaced();
  changed();
}
