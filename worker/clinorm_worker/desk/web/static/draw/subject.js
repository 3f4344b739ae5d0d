// Draws what is to be decided: the selected row with its entries, or the marked rows.

import { approve } from "../actions/deciding.js";
import * as draft from "../actions/draft.js";
import { h } from "../core/dom.js";
import { ASSERTIONS, exampleOf, isAlone, state } from "../core/state.js";
import { perform } from "../core/turns.js";
import { duration, moment, outcome, phrase, score, t, titled } from "../core/words.js";
import { button, tag } from "./parts.js";

const EXAMPLES_IN_SIGHT = 3;

export const why = (row) => t(`reasons.${row.reason}`);

export function size(row) {
  if (!row.count) return t("row.no_entry");
  if (row.status !== "review") return t("row.on_record", row);
  return t("row.waiting", { count: row.count, age: duration(Date.now() / 1000 - row.since) });
}

/** Why the row waits or, if it does not, who gave its answer. */
export function standing(row) {
  const was = row.decision && ` ${t("row.was", { codes: row.decision.codes.map(({ code }) => code).join(" + ") })}`;
  if (row.reason) return h("p.note.why", why(row), was);
  const answer = h("b", outcome({ codes: row.answer }));
  return h("p.note", phrase(row.decision ? "row.coder_chose" : "row.model_chose", { answer, author: row.decision?.author }));
}

export function subject(row, aside, note) {
  const example = exampleOf(row);
  return [
    h("div.reading",
      h("div.title", h("h2", { title: row.text }, row.text), h("span.quiet", aside)),
      note,
      thread(row.flags.length ? row.flags : (example?.flags ?? [])),
      example && [examples(row), otherFindings(example), given(example)]),
    example && controls(row, example),
  ];
}

function thread(flags) {
  const line = ({ author, time, comment }, index) =>
    h("p", t(index ? "row.replied" : "row.flagged", { author, time: moment(time) }), comment && `: ${comment}`);
  return flags.length > 0 && h("div.note.flag", flags.map(line));
}

const contextTags = ({ assertion, relative, laterality }) =>
  [assertion !== "present" && t(`assertions.${assertion}`), relative, laterality && t(`sides.${laterality}`)].map((text) => tag(text));

function wholeText({ parts: [before, finding, after] }) {
  return h("span.text", before, h("mark", finding), after);
}

function examples(row) {
  const current = state.draft.example;
  const first = current - (current % EXAMPLES_IN_SIGHT);
  const items = row.examples.slice(first, first + EXAMPLES_IN_SIGHT).map((example, place) =>
    h(`li.${first + place === current ? "current" : ""}`, { onclick: () => perform(() => draft.setExample(first + place)) },
      wholeText(example), contextTags(example), h("small", { title: example.id }, t("row.entry_id", example))),
  );
  const count = Math.max(row.count, row.examples.length);
  const steps = (row.examples.length > 1 || row.rest) && [
    button(".bare", draft.previousExample, h("kbd", "W"), " ", t("row.previous")),
    button(".bare", draft.nextExample, h("kbd", "E"), " ", t("row.next")),
  ];
  return [h("h3", steps ? t("row.entry_of", { number: current + 1, count }) : t("row.entry"), steps), h("ul.examples", items)];
}

/** The entry's other problems, so that what is held back, and by what, can be seen together. */
function otherFindings({ others }) {
  const now = (other) => (other.reason ? t(other.reason === "held_back" ? "row.held_back" : "row.also_waits") : outcome({ codes: other.answer }));
  const item = (other) => h("li", h("b", other.text), contextTags(other), " ", h("span.quiet", now(other)));
  return others.length > 0 && h("ul.others", h("li.quiet", t("row.others")), others.map(item));
}

/** What the sender gave with the entry. The names inside `patient` and `metadata` are the sender's own. */
function given(example) {
  const fact = ([part, name, value]) =>
    h("div", h("dt", `${t(`given.${part}`)} ${name}`.trim()), h("dd", part === "assertion" ? t(`assertions.${value}`) : value));
  return example.given.length > 0 && h("dl.given", example.given.map(fact));
}

function controls(row, example) {
  const assertion = state.draft.assertion ?? example.assertion;
  const shared = state.draft.assertion ? "phrase" : row.shared;
  const segment = (on, action, label) => button(on ? ".on" : "", action, label);
  return h(
    "div.controls",
    h("div", h("h3", t("row.decide_for"), h("kbd", "S")), h("div.segments",
      segment(!isAlone(row), () => draft.setDraft({ alone: false }), t(`scopes.${shared}`)),
      segment(isAlone(row), () => draft.setDraft({ alone: true }), t("scopes.entry")))),
    h("div", h("h3", t("row.assertion"), h("kbd", "A")), h(`div.segments.${state.draft.assertion ? "changed" : ""}`,
      ASSERTIONS.map((name) => segment(name === assertion, () => draft.setAssertion(name), t(`assertions.${name}`))))),
  );
}

/** A decision for one entry shows that entry, as it is the one that will change. */
export function markedSubjects(rows) {
  const what = (row) => (isAlone(row) ? [wholeText(row.examples[0]), tag(t("row.entry_id", row.examples[0]))] : h("b", row.text));
  const first = ({ candidates: [first] }) => [h("td", titled(first)), h("td.quiet", first.score !== null && score(first.score))];
  const lacking = (row) => h("td.quiet", { colSpan: 2 }, t(row.needs_look ? "bulk.needs_look" : "bulk.unlikely"));
  const count = rows.filter((row) => row.likely).length;
  const inOrder = rows.toSorted((a, b) => b.likely - a.likely || a.needs_look - b.needs_look);
  const line = (row) =>
    h(`tr.${row.likely ? "likely" : ""}.${row.needs_look ? "" : "codable"}`, h("td", what(row)), row.likely ? first(row) : lacking(row));
  return h(
    "div.reading.many",
    h("div.title", h("h2", t("bulk.marked", { count: rows.length })),
      count > 0 && button(".main", () => approve(0), t("bulk.approve", { count }), " ", h("kbd", "1"))),
    h("p.note", t("bulk.hint")),
    h("table", inOrder.map(line)),
  );
}
