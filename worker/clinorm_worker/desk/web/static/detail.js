// Draws the selected row, or the marked ones, and the concepts to choose from.

import { perform } from "./commands.js";
import * as deciding from "./deciding.js";
import { $, counted, duration, fill, h, moment, number } from "./dom.js";
import { button } from "./draw.js";
import { ASSERTIONS, exampleOf, isAlone, markedRows, selected, state } from "./state.js";
import { outcome, reach } from "./words.js";

const EXAMPLES_IN_SIGHT = 3;

export function drawDetail() {
  const row = selected();
  const choosing = Boolean(row) && state.view !== "decisions";
  $("#choosing").hidden = !choosing;
  if (!choosing) return fill("#subject", row && (state.marked.size ? markedDecisions() : pastDecision(row)));
  fill("#subject", state.marked.size ? marked(markedRows()) : single(row));
  fill("#flag h2", `Flag ${state.marked.size ? counted(state.marked.size, "row") : `“${row.text}”`} for a second look`);
  drawPicked();
  const { found } = state;
  if (found) {
    const hint = "↑ ↓ to move, Enter to choose, Shift+Enter to choose several, Esc to go back.";
    fill("#options", found.options.map((option, i) => concept(option, i === found.at ? "Enter" : "", i === found.at)),
      h("li.quiet", found.options.length ? hint : "The thesaurus has nothing like that. Esc, then N, if no code exists."));
  } else if (state.marked.size) {
    fill("#options");
  } else {
    fill("#options", row.candidates.map((option, i) => concept(option, String(i + 1), false, row.answer)),
      !row.candidates.length && h("li.quiet", "There is no candidate. Search the thesaurus, or press N if no code exists."));
  }
}

function single(row) {
  const age = row.since && `, the first for ${duration(Date.now() / 1000 - row.since)}`;
  const entries = counted(row.count, "entry", "entries");
  const size = row.status === "review" ? `${entries} waiting${age}` : `${entries} on record`;
  return [
    h("div.title", h("h2", row.text), state.view !== "audit" && h("span.quiet", row.count ? size : "no entry on record")),
    row.why ? h("p.note.why", row.why, row.decision && ` It was ${row.decision.codes.map(({ code }) => code).join(" + ")}.`) : answer(row),
    row.flag && h("p.note.flag", `Flagged by ${row.flag.author}, ${moment(row.flag.time)}`, row.flag.comment && `: ${row.flag.comment}`),
    row.examples.length > 0 && [examples(row), controls([row])],
  ];
}

function answer(row) {
  const given = h("b", outcome({ codes: row.answer }));
  if (state.view === "audit") return h("p.note", "The model chose ", given, ". Press 1 if that is right, or correct it.");
  const by = row.decision ? `${row.decision.author} chose ` : "The model chose ";
  return h("p.note", by, given, ". To correct it, choose another code.");
}

/** Repeats are left out, so that the candidates stay in sight. E still goes through them. */
function examples(row) {
  const current = state.draft.example;
  const items = row.examples.map((example, index) => {
    if (index !== current && (example.repeat || index >= EXAMPLES_IN_SIGHT)) return null;
    const [before, finding, after] = example.parts;
    const tags = [example.assertion !== "present" && example.assertion, example.relative, example.laterality];
    return h(
      `li.${index === current ? "current" : ""}`,
      { onclick: () => perform(() => deciding.setExample(index)) },
      h("span.text", before, h("mark", finding), after),
      tags.map((tag) => tag && h("span.tag", tag)),
      h("small", { title: example.source }, example.source),
    );
  });
  const several = row.examples.length > 1;
  const heading = several ? `Entry ${current + 1} of ${number(Math.max(row.count, row.examples.length))}` : "Entry";
  return [h("h3", heading, several && button(".bare", deciding.nextExample, h("kbd", "E"), " next")), h("ul.examples", items)];
}

function controls(rows) {
  const { draft } = state;
  const bulk = state.marked.size > 0;
  const assertion = draft.assertion ?? (bulk ? null : exampleOf(rows[0]).assertion);
  const byPhrase = !bulk && (draft.assertion || rows[0].shared === "phrase");
  const segment = (on, action, label) => button(on ? ".on" : "", action, label);
  return h(
    "div.controls",
    h("div", h("h3", "Decide for", h("kbd", "S")), h("div.segments",
      segment(!rows.some(isAlone), () => deciding.setDraft({ alone: false }), byPhrase ? "entries that read like this one" : "this wording, from now on"),
      segment(rows.every(isAlone), () => deciding.setDraft({ alone: true }), bulk ? "one entry of each" : "this entry alone"))),
    h("div", h("h3", "Assertion", h("kbd", "A")), h(`div.segments.${draft.assertion ? "changed" : ""}`,
      ASSERTIONS.map((name) => segment(name === assertion, () => deciding.setAssertion(name), name)))),
  );
}

function marked(rows) {
  const first = (row) => [h("td", outcome({ codes: [row.candidates[0]] })), h("td.quiet", row.candidates[0].score?.toFixed(2))];
  const line = (row) => h("tr", h("td", h("b", row.text), isAlone(row) && h("span.tag", "one entry")),
    deciding.hasLikelyFirst(row) ? first(row) : h("td.quiet", { colSpan: 2 }, "no likely candidate"));
  return [
    h("div.title", h("h2", `${counted(rows.length, "row")} marked`),
      button(".main", () => deciding.approve(0), "Approve each first candidate ", h("kbd", "1"))),
    h("p.note", "Or search to give them all the same code. N and F act on all of them too, and Esc clears the marks."),
    h("table", rows.map(line)),
    controls(rows),
  ];
}

const undoButton = (label) => button(".main", deciding.undoSelected, `${label} `, h("kbd", "U"));

const markedDecisions = () => h("div.title", h("h2", `${counted(state.marked.size, "decision")} marked`), undoButton("Undo them"));

const STATES = {
  "in force": "In force.",
  replaced: "Replaced by a later decision.",
  resolved: "Resolved by a later decision.",
  retired: "Kept but not applied: the thesaurus no longer has its code.",
};

function pastDecision(row) {
  const facts = {
    Decision: outcome(row),
    For: row.action !== "flag" && reach(row),
    Entry: row.scope === "entry" && row.entry.text,
    Comment: row.comment,
    By: `${row.author}, ${moment(row.time)}`,
    State: row.undone ? `Undone by ${row.undone.author}, ${moment(row.undone.time)}.` : STATES[row.state],
    Id: row.id,
  };
  return [
    h("div.title", h("h2", row.text), !row.undone && undoButton("Undo")),
    h("dl.facts", Object.entries(facts).map(([name, value]) => value && [h("dt", name), h("dd", value)])),
  ];
}

function drawPicked() {
  const { picked } = state.draft;
  fill("#picked", picked && [
    picked.map((option) => button(".chip", () => deciding.choose(option), `${option.code} ${option.display} ×`)),
    h("span.quiet", picked.length ? "Add more, or" : "Several codes: add each by its number or by search."),
    picked.length > 0 && button(".main", deciding.confirmPicked, `Give ${counted(picked.length, "code")} `, !state.found && h("kbd", "Enter")),
  ]);
}

function concept(option, key, isSelected, answer = []) {
  const has = (codes) => codes?.some(({ code }) => code === option.code);
  const words = option.matched.map(([run, differs]) => [differs ? h("ins", run) : run, " "]);
  const parents = option.parents.map(({ code, display }) => `${code} ${display}`).join("; ");
  return h(
    `li.concept.${isSelected ? "selected" : ""}.${has(state.draft.picked) ? "picked" : ""}`,
    { onclick: (event) => perform(() => deciding.choose(option, { add: event.shiftKey })) },
    h("span.key", key && h("kbd", key)),
    h("div",
      h("div", h("code", option.code), h("b", option.display),
        !option.selectable && h("span.tag", "category"), has(answer) && h("span.tag.good", "current")),
      words.length > 0 && h("small", "matched “", h("span.words", words.flat().slice(0, -1)), "”",
        option.missing.length > 0 && [" · lacks ", option.missing.map((run) => [h("del", run), " "])]),
      parents && h("small", `under ${parents}`)),
    option.score !== null && h("span.score", h("progress", { value: option.score, ariaLabel: "Score" }), option.score.toFixed(2)),
  );
}
