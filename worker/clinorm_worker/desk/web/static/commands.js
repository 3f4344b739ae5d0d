// Everything that a key can do. The key bar and the help are drawn from this table.

import * as deciding from "./actions/deciding.js";
import * as draft from "./actions/draft.js";
import * as lists from "./actions/lists.js";
import * as searching from "./actions/searching.js";
import * as undoing from "./actions/undoing.js";
import { $ } from "./core/dom.js";
import { selected, state } from "./core/state.js";
import { perform } from "./core/turns.js";

const hasRow = () => Boolean(selected());
const canDecide = () => hasRow() && state.view.decides;
const onEntry = () => canDecide() && !state.marked.size && selected().examples.length > 0;
const browsing = () => canDecide() && Boolean(state.found?.place);
const onDecision = () => hasRow() && !state.view.decides;

function openFlag() {
  $("#flag form").reset();
  $("#flag").showModal();
}

export function chooseHighlighted(add) {
  const option = searching.highlighted();
  return option && deciding.choose(option, { add });
}

// Of the commands for a key, the first whose `when` holds is run. `name` is its phrase in the help and, with
// `bar`, under the page. `typing` opens a field: it must work even while the page is busy, or the letters meant
// for that field would be taken as commands. Only `repeats` may be held down,
// and one that `decides` ignores a double press.
export const COMMANDS = [
  { keys: ["j", "ArrowDown"], when: browsing, repeats: true, run: () => searching.moveHighlight(1) },
  { keys: ["k", "ArrowUp"], when: browsing, repeats: true, run: () => searching.moveHighlight(-1) },
  { keys: ["ArrowLeft"], when: browsing, run: searching.walkUp },
  { keys: ["ArrowRight"], when: browsing, run: searching.walkDown },
  { keys: ["Enter"], when: browsing, run: (_, shift) => chooseHighlighted(shift) },
  { keys: ["Escape"], when: browsing, run: searching.endSearch },
  { name: "next_row", keys: ["j", "ArrowDown"], shown: "J ↓", when: hasRow, repeats: true, run: () => lists.move(1) },
  { name: "previous_row", keys: ["k", "ArrowUp"], shown: "K ↑", when: hasRow, repeats: true, run: () => lists.move(-1) },
  { name: "next_view", keys: ["ArrowRight"], shown: "→", run: () => lists.nextView(1) },
  { name: "previous_view", keys: ["ArrowLeft"], shown: "←", run: () => lists.nextView(-1) },
  { name: "look_up", keys: ["l"], typing: true, run: () => $("#filter").select() },
  {
    name: "approve", keys: ["1", "2", "3", "4", "5"], shown: "1–5", bar: true, decides: true, unclickable: true,
    when: () => canDecide() && !state.found, run: (key) => deciding.approve(Number(key) - 1),
  },
  { name: "search", keys: ["/", "c"], bar: true, when: canDecide, typing: true, run: () => $("#search").focus() },
  {
    name: "browse", keys: ["b"], bar: true, when: () => canDecide() && Boolean(searching.browsable()),
    run: () => searching.browse(searching.browsable().code),
  },
  { name: "several", keys: ["m"], bar: true, when: canDecide, run: draft.switchSeveral },
  { name: "give", keys: ["Enter"], shown: "↵", when: () => canDecide() && state.draft.picked !== null, run: deciding.confirmPicked },
  { name: "no_code", keys: ["n"], bar: true, decides: true, when: canDecide, run: deciding.noCode },
  { name: "flag", keys: ["f"], bar: true, when: canDecide, typing: true, run: openFlag },
  { name: "accept", keys: ["g"], decides: true, when: () => state.offers.length > 0, run: deciding.acceptOffer },
  { name: "assertion", keys: ["a"], when: onEntry, run: draft.nextAssertion },
  { name: "scope", keys: ["s"], when: onEntry, run: draft.switchScope },
  { name: "next_entry", keys: ["e"], when: onEntry, repeats: true, run: draft.nextExample },
  { name: "previous_entry", keys: ["w"], when: onEntry, repeats: true, run: draft.previousExample },
  { name: "mark", keys: ["x"], bar: true, when: hasRow, repeats: true, run: () => (lists.mark(selected()), lists.move(1)) },
  { name: "mark_all", keys: ["*"], when: hasRow, run: lists.markAll },
  { name: "undo_selected", keys: ["u"], bar: true, when: onDecision, run: undoing.undoSelected },
  { name: "undo", keys: ["u"], bar: true, when: () => state.view.decides, waits: true, run: undoing.undoLastStep },
  { name: "cancel", keys: ["Escape"], shown: "Esc", run: lists.cancel },
  { name: "help", keys: ["?"], bar: true, run: () => $("#help").showModal() },
];

export const isAvailable = (command) => !command.when || command.when();

export function run(command, key, shift = false) {
  if (command.typing) command.run();
  else perform(() => command.run(key, shift), command);
}
