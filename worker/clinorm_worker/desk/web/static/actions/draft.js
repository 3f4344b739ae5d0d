// Setting up a decision on the selected row: for which entry, how far, with what assertion.

import { call } from "../core/api.js";
import { ASSERTIONS, changed, exampleOf, isAlone, selected, state } from "../core/state.js";

export function setDraft(changes) {
  Object.assign(state.draft, changes);
  changed();
}

export const switchScope = () => setDraft({ alone: !isAlone(selected()) });

export const switchSeveral = () => setDraft({ picked: state.draft.picked ? null : [] });

export const setAssertion = (assertion) =>
  setDraft({ assertion: assertion === exampleOf(selected()).assertion ? null : assertion });

export function nextAssertion() {
  const now = state.draft.assertion ?? exampleOf(selected()).assertion;
  setAssertion(ASSERTIONS[(ASSERTIONS.indexOf(now) + 1) % ASSERTIONS.length]);
}

export const setExample = (example) => setDraft({ example, assertion: null });

export const previousExample = () => setExample(Math.max(0, state.draft.example - 1));

/** A row comes with its first entries, and the rest are fetched as the coder reaches them. */
export function nextExample() {
  const { examples, rest } = selected();
  const next = state.draft.example + 1;
  return next < examples.length || !rest ? setExample(next % examples.length) : fetchExamples();
}

async function fetchExamples() {
  const { key, rest } = selected();
  const more = await call("entries", rest);
  const row = selected();
  if (row?.key !== key) return;
  Object.assign(row, { examples: [...row.examples, ...more.examples], rest: more.rest });
  return nextExample();
}
