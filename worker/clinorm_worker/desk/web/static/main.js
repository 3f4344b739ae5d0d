// Connects the keyboard and the fields to the actions, and draws the page when they change something.
// Imports run one way: main, views, draw/, commands, actions/, core/.

import { flag } from "./actions/deciding.js";
import * as lists from "./actions/lists.js";
import * as searching from "./actions/searching.js";
import { COMMANDS, chooseHighlighted, isAvailable, run } from "./commands.js";
import { signOut } from "./core/api.js";
import { $, fill } from "./core/dom.js";
import { changed, complain, drawWith, markedRows, selected, state } from "./core/state.js";
import { guardClick, isBusy, isDoublePress, perform } from "./core/turns.js";
import { language, speak, t } from "./core/words.js";
import { drawConcepts } from "./draw/concepts.js";
import { drawFixedWords, drawFooter, drawHeader } from "./draw/frame.js";
import { drawList } from "./draw/list.js";
import { VIEWS } from "./views.js";

const REFRESH = 2000; // milliseconds

function draw(quietly) {
  const { view, listing, marked } = state;
  const row = selected();
  const scrolled = $(".reading")?.scrollTop;
  const wasMany = Boolean($(".many"));
  drawHeader();
  drawFooter(quietly);
  $("main").hidden = Boolean(view.page);
  $("#page").hidden = !view.page;
  if (view.page) return fill("#page", listing && view.page(listing));
  drawList();
  fill("#subject", row && (marked.size ? view.marked(markedRows()) : view.single(row)));
  $("#choosing").hidden = !(row && view.decides);
  if (row && view.decides) {
    drawConcepts(row);
    fill("#flag h2", t("dialogs.flag", { count: marked.size || 1, text: (markedRows()[0] ?? row).text }));
  }
  if (quietly || (marked.size && wasMany)) $(".reading")?.scrollTo(0, scrolled);
  if (!quietly) for (const element of document.querySelectorAll(".selected")) element.scrollIntoView({ block: "nearest" });
}

function keyOf(event) {
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  // On a French keyboard the digits need Shift.
  const unshiftedDigit = !event.shiftKey && /^Digit[1-5]$/.test(event.code);
  return unshiftedDigit ? event.code.at(-1) : key;
}

function inSearch(event) {
  const { key, target } = event;
  const step = { ArrowDown: 1, ArrowUp: -1 }[key];
  const option = searching.highlighted();
  if (key === "Escape" || (key === "Enter" && !target.value.trim())) {
    searching.endSearch();
  } else if (key === "Enter" && !event.repeat && !event.isComposing) {
    perform(() => chooseHighlighted(event.shiftKey));
  } else if (key === "ArrowRight" && option && target.selectionStart === target.value.length) {
    perform(() => searching.browse(option.code));
  } else if (step) {
    event.preventDefault();
    searching.moveHighlight(step);
  }
}

function inFilter(event) {
  if (event.key === "Escape") event.target.value = "";
  if (!["Escape", "Enter", "ArrowDown"].includes(event.key)) return;
  event.preventDefault();
  event.target.blur();
  perform(lists.filter, { waits: true });
}

function onKey(event) {
  const { target } = event;
  if ($("dialog[open]") || target.matches("select")) return;
  if (target === $("#search")) return inSearch(event);
  if (target === $("#filter")) return inFilter(event);
  if (target === $("#name")) return ["Enter", "Escape"].includes(event.key) ? target.blur() : undefined;
  if (event.ctrlKey || event.metaKey || event.altKey || (event.key === "Enter" && target.matches("button, a"))) return;
  const key = keyOf(event);
  const command = COMMANDS.find((command) => command.keys.includes(key) && isAvailable(command));
  if (!command) return;
  event.preventDefault();
  if (isDoublePress(event) && command.decides) return;
  if (!event.repeat || command.repeats) run(command, key, event.shiftKey);
}

function submitFlag(event) {
  event.preventDefault();
  if (isBusy()) return; // the row that it would land on has not been shown yet
  $("#flag").close();
  document.activeElement.blur();
  perform(() => flag(event.target.comment.value));
}

async function switchLanguage({ target }) {
  await speak((localStorage.language = target.value));
  target.blur();
  state.message = null;
  drawFixedWords();
  changed();
}

async function keepFresh() {
  try {
    await lists.loadStatus();
    if (state.status.model && !isBusy()) {
      if (!state.rows) await lists.load();
      else if (!document.hidden && getSelection().isCollapsed) await lists.refresh();
    }
  } catch (error) {
    state.trouble = error.message;
    drawHeader();
  }
  setTimeout(keepFresh, state.rows ? REFRESH : REFRESH / 4);
}

await speak(language);
state.views = VIEWS;
state.view = VIEWS.find(({ name }) => name === location.hash.slice(1)) ?? VIEWS[0];
document.addEventListener("keydown", onKey);
document.addEventListener("click", guardClick, { capture: true });
$("#search").oninput = () => searching.search().catch(complain);
$("#filter").oninput = () => lists.filter().catch(complain);
$("#mark-all").onchange = (event) => (event.target.blur(), perform(lists.markAll));
$("#name").value = localStorage.coder ?? "";
$("#name").onchange = () => (localStorage.coder = $("#name").value.trim());
$("#sign-out").onclick = () => signOut().catch(complain);
$("#flag form").onsubmit = submitFlag;
for (const menu of document.querySelectorAll("select.language")) menu.onchange = (event) => switchLanguage(event).catch(complain);
for (const button of document.querySelectorAll("dialog button[value]")) button.onclick = () => button.closest("dialog").close(button.value);
drawWith({ page: draw, header: drawHeader });
drawFixedWords();
changed();
keepFresh();
