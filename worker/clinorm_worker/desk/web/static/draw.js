// Draws the frame of the page and the list of rows.

import { COMMANDS, perform, run } from "./commands.js";
import { undo } from "./deciding.js";
import { drawDetail } from "./detail.js";
import { $, counted, duration, fill, h, moment, number } from "./dom.js";
import * as lists from "./lists.js";
import { VIEWS, state } from "./state.js";
import { outcome } from "./words.js";

const percent = (share) => `${Math.round(share * 100)}%`;
const keyOf = (command) => h("kbd", command.shown ?? command.keys[0].toUpperCase());

/** A button whose click waits its turn, and which leaves the keyboard with the page. */
export function button(classes, action, ...children) {
  const onclick = (event) => (event.stopPropagation(), event.currentTarget.blur(), perform(action));
  return h(`button${classes}`, { onclick }, ...children);
}

/** `quietly` is for changes that the coder did not ask for: nothing scrolls. */
export function draw({ quietly = false } = {}) {
  drawHeader();
  drawRows();
  drawDetail();
  const { message } = state;
  if (!message) fill("#message", h("span.quiet", VIEWS[state.view].hint));
  else if (!quietly) fill("#message", h(message.bad ? "p.bad" : "p", message.text), message.undo && button("", undo, "Undo"));
  const available = COMMANDS.filter((command) => command.bar && (command.when?.() ?? true));
  fill(
    "#keys",
    h("span", h("kbd", "↑ ↓"), "Rows"),
    h("span", h("kbd", "← →"), "Views"),
    available.map((command) => {
      const onclick = (event) => (event.currentTarget.blur(), run(command));
      return command.unclickable ? h("span", keyOf(command), command.bar) : h("button", { onclick }, keyOf(command), command.bar);
    }),
  );
  if (!quietly) for (const element of document.querySelectorAll(".selected")) element.scrollIntoView({ block: "nearest" });
}

export const drawHelp = () => fill("#help dl", COMMANDS.map((command) => [h("dt", keyOf(command)), h("dd", command.help)]));

let drawnHeader = "";

export function drawHeader() {
  const { status } = state;
  const tabs = Object.entries(VIEWS).map(([view, { name }]) => [view, name, status?.[view]]);
  if (drawnHeader !== (drawnHeader = JSON.stringify([tabs, state.view]))) {
    fill("#views", tabs.map(([view, name, count]) =>
      button(view === state.view ? ".current" : "", () => lists.show(view), name, count > 0 && h("span.count", number(count))),
    ));
  }
  const refused = status?.refused ? [`Kafka will not take ${counted(status.refused, "answer")}. Tell an operator.`] : [];
  const troubles = new Set(state.trouble ? [state.trouble] : [...(status?.troubles ?? []), ...refused]);
  $("#trouble").hidden = !troubles.size;
  fill("#trouble", [...troubles].join(" "));
  if (!status) return;
  const figure = (name, ...value) => h("div", h("dt", name), h("dd", value));
  const { right, judged, low, high } = status.precision;
  fill(
    "#figures",
    status.unsent > 0 && figure("Still to send", number(status.unsent)),
    figure("Entries waiting", number(status.waiting)),
    figure("Oldest", status.waiting ? duration(status.oldest) : "–"),
    judged
      ? figure(`Precision, ${number(judged)} audited`, percent(right / judged), h("small", ` ${percent(low)} to ${percent(high)}`))
      : figure("Precision", h("small", "no audit yet")),
  );
  $("#sign-out").hidden = !status.signed_in;
  $("#name").disabled = status.signed_in;
  $("#name").placeholder = status.name;
  if (status.signed_in) $("#name").value = status.name;
}

function drawRows() {
  const { rows, view, offset, more } = state;
  $("#filter").placeholder = view === "coded" ? "Look up a wording or a code" : "Look up a wording";
  const empty = $("#filter").value.trim() ? "Nothing here has those words." : VIEWS[view].empty;
  fill("#rows", rows?.map(drawRow), rows?.length === 0 && h("li.empty", empty));
  fill(
    "#pages",
    offset > 0 && button("", () => lists.turnPage(-1), "Previous"),
    (offset > 0 || more) && h("span.quiet", `Rows ${number(offset + 1)} to ${number(offset + (rows?.length ?? 0))}`),
    more && button("", () => lists.turnPage(1), "Next"),
    view === "decisions" && h("a", { href: "api/decisions.csv", download: "" }, "Export all as CSV"),
  );
}

function drawRow(row, index) {
  const isSelected = index === state.at;
  const checked = state.marked.has(row.key);
  const onclick = (event) => (event.stopPropagation(), event.preventDefault(), perform(() => lists.mark(row)));
  return h(
    `li.${isSelected ? "selected" : ""}.${row.undone ? "undone" : ""}`,
    { role: "option", ariaSelected: String(isSelected), onclick: () => perform(() => lists.select(index)) },
    h("input", { type: "checkbox", checked, tabIndex: -1, ariaLabel: "Mark", onclick }),
    h("div", h("b", row.text), h("small", secondLine(row))),
    state.view === "decisions"
      ? h("small.when", row.state === "in force" ? row.author : row.state, h("br"), moment(row.time))
      : state.view !== "audit" && row.count > 0 && h("span.count", { title: "Entries" }, number(row.count)),
  );
}

function secondLine(row) {
  const narrow = (decision) => ({ entry: " · one entry", phrase: " · one phrase" })[decision?.scope] ?? "";
  if (state.view === "decisions") return outcome(row) + narrow(row);
  if (state.view === "flagged") return `${row.flag.author}: ${row.flag.comment || "no comment"}`;
  return row.why ?? outcome({ codes: row.answer }) + (row.decision ? ` · ${row.decision.author}${narrow(row.decision)}` : "");
}
