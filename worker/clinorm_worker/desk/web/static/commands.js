// Everything that a key or a click can do. The key bar and the help are drawn from this table.

import * as deciding from "./deciding.js";
import { $ } from "./dom.js";
import * as lists from "./lists.js";
import { selected, state } from "./state.js";

const hasRow = () => Boolean(selected());
const canDecide = () => hasRow() && state.view !== "decisions";
const inDecisions = () => hasRow() && state.view === "decisions";
const picking = () => canDecide() && state.draft.picked !== null;

// `bar` is the short name under the page. `typing` opens a field: it must work even while the page is busy,
// or the letters meant for that field would be taken as commands. Only `repeats` may be held down.
export const COMMANDS = [
  { keys: ["j", "ArrowDown"], shown: "J ↓", help: "Next row", when: hasRow, repeats: true, run: () => lists.move(1) },
  { keys: ["k", "ArrowUp"], shown: "K ↑", help: "Previous row", when: hasRow, repeats: true, run: () => lists.move(-1) },
  { keys: ["ArrowRight"], shown: "→", help: "Next view", run: () => lists.nextView(1) },
  { keys: ["ArrowLeft"], shown: "←", help: "Previous view", run: () => lists.nextView(-1) },
  { keys: ["l"], help: "Look up a wording in this view", typing: true, run: () => $("#filter").select() },
  {
    keys: ["1", "2", "3", "4", "5"], shown: "1–5", bar: "Approve", help: "Approve that candidate", when: canDecide,
    run: (key = "1") => deciding.approve(Number(key) - 1), unclickable: true,
  },
  {
    keys: ["/", "c"], shown: "/", bar: "Search", help: "Search the thesaurus for another code (also C)",
    when: canDecide, typing: true, run: () => $("#search").focus(),
  },
  { keys: ["m"], bar: "Several codes", help: "Choose several codes, then Enter", when: canDecide, run: deciding.switchSeveral },
  { keys: ["Enter"], shown: "Enter", help: "Give the codes that were chosen", when: picking, run: deciding.confirmPicked },
  { keys: ["n"], bar: "No code", help: "No code exists for this", when: canDecide, run: () => deciding.decide("no_code") },
  { keys: ["f"], bar: "Flag", help: "Flag the row, with a comment", when: canDecide, typing: true, run: () => $("#flag").showModal() },
  { keys: ["a"], help: "Correct the assertion, before choosing the code", when: canDecide, run: deciding.nextAssertion },
  { keys: ["s"], help: "Switch between all such entries and this one alone", when: canDecide, run: deciding.switchScope },
  { keys: ["e"], help: "Go to the row's next entry", when: canDecide, run: deciding.nextExample },
  {
    keys: ["x"], bar: "Mark", help: "Mark the row, to act on many at once", when: hasRow, repeats: true,
    run: () => (lists.mark(selected()), lists.move(1)),
  },
  { keys: ["*"], help: "Mark every row on the page, or none", when: hasRow, run: lists.markAll },
  { keys: ["u"], bar: "Undo selected", help: "In Decisions: undo the selected decision", when: inDecisions, run: deciding.undoSelected },
  { keys: ["u"], bar: "Undo", help: "Undo your last step", when: () => !inDecisions(), waits: true, run: deciding.undo },
  { keys: ["Escape"], shown: "Esc", help: "Clear marks and choices", run: deciding.cancel },
  { keys: ["?"], bar: "All keys", help: "Show this list", run: () => $("#help").showModal() },
];

let pending = null;

export const isBusy = () => pending !== null;

/** One action at a time. What comes meanwhile is dropped, as it would land on a row that nobody has seen. */
export function perform(action, { waits = false } = {}) {
  if (pending) return waits ? pending.then(() => perform(action, { waits })) : undefined;
  const running = action();
  if (!(running instanceof Promise)) return;
  document.body.ariaBusy = "true";
  pending = running
    .catch((error) => deciding.say(error.message, { bad: true }))
    .finally(() => {
      pending = null;
      document.body.ariaBusy = "false";
    });
}

export function run(command, key) {
  if (command.typing) command.run();
  else perform(() => command.run(key), command);
}
