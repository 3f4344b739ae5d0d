// Everything that the page shows. Actions change it and call `changed`; they never draw.

export const ASSERTIONS = ["present", "suspected", "negated", "history", "family"];

/** What the coder has set up for the selected row, and not yet decided. */
export const blankDraft = () => ({
  example: 0,
  alone: null, // null: as the row suggests
  assertion: null,
  picked: null, // a list while several codes are being chosen
});

export const state = {
  views: [], // see views.js
  view: null,
  offset: 0,
  listing: null, // the desk's answer for this view, apart from `rows`
  rows: null, // null until the view's first list has come
  at: 0,
  marked: new Set(), // keys of rows
  draft: blankDraft(),
  found: null, // {options, at}, with `text` from a search or `place` in the classification
  offers: [], // what the last decision could be extended to; the first is shown
  status: null,
  trouble: "",
  message: null, // {text, bad, undo}
};

const drawing = { page() {}, header() {} };

export const drawWith = (listeners) => Object.assign(drawing, listeners);

export const statusChanged = () => drawing.header();

/** `quietly` is for changes that the coder did not ask for: nothing scrolls. */
export const changed = ({ quietly = false } = {}) => drawing.page(quietly);

export function say(text, more = {}) {
  state.message = { text, ...more };
  changed();
}

export const complain = (error) => say(error.message, { bad: true });

export const selected = () => state.rows?.[state.at];

export const markedRows = () => (state.rows ?? []).filter((row) => state.marked.has(row.key));

/** The rows that a key would act on. */
export const targets = () => (state.marked.size ? markedRows() : [selected()].filter(Boolean));

export const isAlone = (row) => row.examples.length > 0 && (state.draft.alone ?? row.alone);

export const exampleOf = (row) => row.examples[state.marked.size ? 0 : state.draft.example];
