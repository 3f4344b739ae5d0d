// Draws the concepts to choose from: candidates, search results, or a level of the classification.

import { choose, confirmPicked } from "../actions/deciding.js";
import { browse, endSearch } from "../actions/searching.js";
import { fill, h } from "../core/dom.js";
import { state } from "../core/state.js";
import { perform } from "../core/turns.js";
import { score, t, titled } from "../core/words.js";
import { button, highlighted, tag } from "./parts.js";

export function drawConcepts(row) {
  const { found, marked } = state;
  drawPicked();
  fill("#place", found && drawPlace(found));
  if (found) {
    const isHere = (index) => index === found.at;
    fill("#options", found.options.map((option, index) => concept(option, isHere(index) && "↵", isHere(index))));
  } else if (marked.size) {
    fill("#options");
  } else {
    fill("#options", row.candidates.map((option, index) => concept(option, String(index + 1), false, row.answer)),
      !row.candidates.length && h("li.quiet", t("concept.no_candidate")));
  }
}

function drawPlace({ place, options, text, lacks_code }) {
  if (lacks_code) return h("p.wrong", t("concept.lacks_code", { text }));
  if (!place) return h("p.quiet", t(options.length ? "concept.search_hint" : "concept.nothing_found"));
  const step = (above) => [button(".bare", () => browse(above.code), titled(above)), " › "];
  return [h("p.path", place.map(step)), h("p.quiet", t("concept.browse_hint"), " ", button(".bare", endSearch, h("kbd", "Esc"), " ", t("concept.back")))];
}

function drawPicked() {
  const { picked } = state.draft;
  fill("#picked", picked && [
    picked.map((option) => button(".chip", () => choose(option), `${titled(option)} ×`)),
    h("span.quiet", t(picked.length ? "concept.add_more" : "concept.add_each")),
    picked.length > 0 && button(".main", confirmPicked, t("concept.give", { count: picked.length }), " ", !state.found && h("kbd", "↵")),
  ]);
}

function evidence({ matched, missing, origin }) {
  return matched.length > 0 && [
    origin && [tag(t(`origins.${origin}`), "origin"), " "], "“", h("span.words", highlighted(matched)), "”",
    missing.length > 0 && [` · ${t("concept.lacks")} `, missing.map((run) => [h("del", run), " "])],
  ];
}

/** It is kept to one line, so that five candidates fit. The highlighted concept shows all its terms. */
function particulars(option, isSelected, browsing) {
  const terms = option.terms.length > 0 && t("concept.terms", { terms: option.terms.join("; ") });
  const under = !browsing && option.parents.length > 0 && t("concept.under", { parents: option.parents.map(titled).join("; ") });
  const line = [evidence(option), under, !isSelected && terms].filter(Boolean).flatMap((part) => [" · ", part]).slice(1);
  return [h("small.clipped", line), isSelected && terms && h("small", terms)];
}

function concept(option, key, isSelected, answer = []) {
  const has = (codes) => codes?.some(({ code }) => code === option.code);
  const browsing = Boolean(state.found?.place);
  const walk = browsing
    ? option.children > 0 && button(".walk", () => browse(option.code, { inside: true }), `${option.children} ›`)
    : button(".walk", () => browse(option.code), "☰");
  if (walk && !browsing) walk.title = walk.ariaLabel = t("concept.show_place");
  return h(
    `li.concept.${isSelected ? "selected" : ""}.${has(state.draft.picked) ? "picked" : ""}`,
    { onclick: (event) => perform(() => choose(option, { add: event.shiftKey })) },
    h("span.key", key && h("kbd", key)),
    h("div",
      h("div", h("code", option.code), h("b", option.display),
        !option.selectable && tag(t("concept.category")), has(answer) && tag(t("concept.current"), "good")),
      particulars(option, isSelected, browsing)),
    option.score !== null && h("span.score", h("progress", { value: option.score, ariaLabel: t("concept.score") }), score(option.score)),
    walk,
  );
}
