// Draws the frame of the page: the header, the line of messages, and the keys.

import { show } from "../actions/lists.js";
import { undoLastStep } from "../actions/undoing.js";
import { COMMANDS, isAvailable, run } from "../commands.js";
import { $, fill, h } from "../core/dom.js";
import { state } from "../core/state.js";
import { LANGUAGES, duration, language, number, percent, t } from "../core/words.js";
import { button } from "./parts.js";

const keyOf = (command) => h("kbd", command.shown ?? command.keys[0].toUpperCase());

/** What changes only with the language. */
export function drawFixedWords() {
  for (const element of document.querySelectorAll("[data-text]")) element.textContent = t(element.dataset.text);
  for (const element of document.querySelectorAll("[data-label]")) element.ariaLabel = element.title = t(element.dataset.label);
  document.title = t("page.title");
  $("#search").placeholder = t("page.search");
  for (const menu of document.querySelectorAll("select.language")) {
    menu.replaceChildren(...Object.entries(LANGUAGES).map(([value, name]) => h("option", { value, selected: value === language }, name)));
  }
  fill("#help dl", COMMANDS.map((command) => command.name && [h("dt", keyOf(command)), h("dd", t(`help.${command.name}`))]));
}

export function drawFooter(quietly) {
  const { message } = state;
  if (!message) fill("#message", h("span.quiet", t(`hints.${state.view.name}`)));
  else if (!quietly) fill("#message", h(message.bad ? "p.bad" : "p", message.text), message.undo && button("", undoLastStep, t("keys.undo")));
  fill(
    "#keys",
    h("span", h("kbd", "↑ ↓"), t("keys.rows")),
    h("span", h("kbd", "← →"), t("keys.views")),
    COMMANDS.filter((command) => command.bar && isAvailable(command)).map((command) => {
      const onclick = (event) => (event.currentTarget.blur(), run(command));
      const label = [keyOf(command), t(`keys.${command.name}`)];
      return command.unclickable ? h("span", label) : h("button", { onclick }, label);
    }),
  );
}

let drawnTabs = "";

export function drawHeader() {
  const { status, views } = state;
  const counts = views.map(({ name }) => status?.[name]);
  if (drawnTabs !== (drawnTabs = JSON.stringify([counts, state.view.name, language]))) {
    fill("#views", views.map((view, index) =>
      button(view === state.view ? ".current" : "", () => show(view), t(`views.${view.name}`), counts[index] > 0 && h("span.count", number(counts[index]))),
    ));
  }
  const troubles = state.trouble ? [state.trouble] : (status?.troubles ?? []).map((trouble) => t(`troubles.${trouble.name}`, trouble));
  $("#trouble").hidden = !troubles.length;
  fill("#trouble", [...new Set(troubles)].join(" "));
  if (!status) return;
  drawFigures(status);
  $("#sign-out").hidden = !status.signed_in;
  $("#name").disabled = status.signed_in;
  $("#name").placeholder = status.name;
  if (status.signed_in) $("#name").value = status.name;
}

function drawFigures({ unsent, waiting, oldest, precision }) {
  const figure = (name, ...value) => h("div", h("dt", name), h("dd", value));
  const { right, judged, low, high } = precision;
  const interval = h("small", " ", t("header.interval", { low: percent(low), high: percent(high) }));
  fill(
    "#figures",
    unsent > 0 && figure(t("header.unsent"), number(unsent)),
    figure(t("header.waiting"), number(waiting)),
    figure(t("header.oldest"), waiting ? duration(oldest) : "–"),
    judged
      ? figure(t("header.audited", precision), percent(right / judged), interval)
      : figure(t("header.precision"), h("small", t("header.no_audit"))),
  );
}
