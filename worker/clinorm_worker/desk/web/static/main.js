// Connects the keyboard and the fields, and keeps the page up to date.

import { signOut } from "./api.js";
import { COMMANDS, isBusy, perform, run } from "./commands.js";
import * as deciding from "./deciding.js";
import { $ } from "./dom.js";
import { draw, drawHeader, drawHelp } from "./draw.js";
import * as lists from "./lists.js";
import { state } from "./state.js";

const REFRESH = 2000; // milliseconds

const report = (error) => deciding.say(error.message, { bad: true });

function keyOf(event) {
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  // On a French keyboard the digits need Shift.
  const unshiftedDigit = !event.shiftKey && /^Digit[1-5]$/.test(event.code);
  return unshiftedDigit ? event.code.at(-1) : key;
}

function inSearch(event) {
  const { found } = state;
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.key === "Escape") return deciding.endSearch();
  if (event.key === "Enter" && !event.repeat && !event.isComposing) {
    if (!event.target.value.trim()) return deciding.endSearch();
    // Only what is on the screen can be chosen, never the results of an earlier keystroke.
    const option = found?.text === event.target.value && found.options[found.at];
    if (!option) return;
    event.target.blur();
    perform(() => deciding.choose(option, { add: event.shiftKey }));
  } else if (step && found?.options.length) {
    event.preventDefault();
    found.at = (found.at + step + found.options.length) % found.options.length;
    draw();
  }
}

function inFilter(event) {
  if (event.key === "Escape") event.target.value = "";
  if (!["Escape", "Enter", "ArrowDown"].includes(event.key)) return;
  event.preventDefault();
  event.target.blur();
  perform(filter, { waits: true });
}

function filter() {
  state.offset = 0;
  return lists.load();
}

document.addEventListener("keydown", (event) => {
  const { target } = event;
  if ($("dialog[open]")) return;
  if (target === $("#search")) return inSearch(event);
  if (target === $("#filter")) return inFilter(event);
  if (target === $("#name")) return ["Enter", "Escape"].includes(event.key) ? target.blur() : undefined;
  if (event.ctrlKey || event.metaKey || event.altKey || (event.key === "Enter" && target.matches("button, a"))) return;
  const key = keyOf(event);
  const command = COMMANDS.find(({ keys, when }) => keys.includes(key) && (when?.() ?? true));
  if (!command) return;
  event.preventDefault();
  if (!event.repeat || command.repeats) run(command, key);
});

$("#search").oninput = () => deciding.search().catch(report);
$("#filter").oninput = () => filter().catch(report);
$("#name").value = localStorage.coder ?? "";
$("#name").onchange = () => (localStorage.coder = $("#name").value.trim());
$("#sign-out").onclick = () => signOut().catch(report);
for (const button of document.querySelectorAll("dialog .cancel")) button.onclick = () => button.closest("dialog").close();

$("#flag form").onsubmit = (event) => {
  event.preventDefault();
  const comment = event.target.comment.value;
  $("#flag").close();
  event.target.reset();
  document.activeElement.blur();
  perform(() => deciding.decide("flag", undefined, comment), { waits: true });
};

async function keepFresh() {
  try {
    await lists.loadStatus();
    if (!state.rows) await lists.load();
    else if (!isBusy() && !document.hidden && getSelection().isCollapsed) await lists.refresh();
  } catch (error) {
    state.trouble = error.message;
    drawHeader();
  }
  setTimeout(keepFresh, state.rows ? REFRESH : REFRESH / 4);
}

drawHelp();
draw();
keepFresh();
