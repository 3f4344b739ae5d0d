// Draws the list of rows, and under it what the last decision could be extended to.

import { acceptOffer, declineOffer } from "../actions/deciding.js";
import * as lists from "../actions/lists.js";
import { $, fill, h } from "../core/dom.js";
import { state } from "../core/state.js";
import { perform } from "../core/turns.js";
import { language, number, outcome, t } from "../core/words.js";
import { button, highlighted } from "./parts.js";

export function drawList() {
  const { rows, view, offset, marked } = state;
  const more = state.listing?.more;
  $("#filter").placeholder = t(`look_up.${view.name}`);
  const empty = $("#filter").value.trim() ? t("list.no_match") : t(`empty.${view.name}`);
  fill("#rows", rows?.map(drawRow), !rows?.length && h("li.empty", rows ? empty : t("list.loading")));
  const all = marked.size > 0 && marked.size === rows.length;
  Object.assign($("#mark-all"), { checked: all, indeterminate: marked.size > 0 && !all, disabled: !rows?.length });
  fill(
    "#pages",
    offset > 0 && button("", () => lists.turnPage(-1), t("list.previous")),
    (offset > 0 || more) && h("span.quiet", t("list.rows", { first: offset + 1, last: offset + (rows?.length ?? 0) })),
    more && button("", () => lists.turnPage(1), t("list.next")),
    view.footer?.(),
  );
  drawOffer();
}

function drawRow(row, index) {
  const isSelected = index === state.at;
  const onclick = (event) => (event.stopPropagation(), event.preventDefault(), perform(() => lists.mark(row)));
  return h(
    `li.${isSelected ? "selected" : ""}.${row.undone ? "undone" : ""}`,
    { role: "option", ariaSelected: String(isSelected), onclick: () => perform(() => lists.select(index)) },
    h("input", { type: "checkbox", checked: state.marked.has(row.key), tabIndex: -1, ariaLabel: t("keys.mark"), onclick }),
    h("div", h("b", row.text), h("small", state.view.secondLine(row))),
    state.view.aside?.(row),
  );
}

const ITEMS = {
  alike: (item) => [h("span.words", highlighted(item.words)), item.count > 1 && h("span.count", number(item.count))],
  kept: (item) => [h("span", item.entry.text, h("small", ` · ${item.entry.id} · ${outcome(item)} · ${item.author}`))],
};

let drawn = {};

/** It is drawn once, so that its boxes keep the keyboard's focus. */
function drawOffer() {
  const [offer] = state.offers;
  $("#offer").hidden = !offer;
  if (drawn.offer === offer && drawn.language === language) return;
  drawn = { offer, language };
  if (!offer) return fill("#offer");
  const box = (item) => h("input", { type: "checkbox", checked: item.ticked, onchange: (event) => (item.ticked = event.target.checked) });
  fill(
    "#offer",
    h("p", t(`offer.${offer.kind}`, { count: offer.items.length, text: offer.decision.text }), " ", h("b", outcome(offer.decision))),
    h("ul", offer.items.map((item) => h("li", h("label", box(item), ITEMS[offer.kind](item))))),
    h("div", button(".main", acceptOffer, t("offer.accept"), " ", h("kbd", "G")), button("", declineOffer, t("offer.decline"), " ", h("kbd", "Esc"))),
  );
}
