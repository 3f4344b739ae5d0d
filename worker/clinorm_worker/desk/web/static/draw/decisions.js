// Draws a past decision, or several marked ones.

import { undoSelected } from "../actions/undoing.js";
import { h } from "../core/dom.js";
import { moment, outcome, reach, t } from "../core/words.js";
import { button } from "./parts.js";

const undoButton = () => button(".main", undoSelected, t("keys.undo"), " ", h("kbd", "U"));

export const markedDecisions = (rows) => h("div.title", h("h2", t("decision.marked", { count: rows.length })), undoButton());

export function pastDecision(row) {
  const { undone } = row;
  const facts = {
    answer: outcome(row),
    reach: reach(row),
    entry: row.scope === "entry" && row.entry.text,
    comment: row.comment,
    author: `${row.author}, ${moment(row.time)}`,
    state: undone ? t("decision.undone_by", { author: undone.author, time: moment(undone.time) }) : t(`states_in_full.${row.state}`),
    id: row.id,
  };
  return h(
    "div.reading.many",
    h("div.title", h("h2", row.text), !undone && undoButton()),
    h("dl.facts", Object.entries(facts).map(([name, value]) => value && [h("dt", t(`facts.${name}`)), h("dd", value)])),
  );
}
