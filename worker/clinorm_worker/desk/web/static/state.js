// Everything that the page shows. Actions change it, and then draw.

export const VIEWS = {
  queue: {
    name: "Queue",
    empty: "Nothing is waiting.",
    hint: "Choose the concept for the underlined words. Each entry keeps its own assertion and side.",
  },
  flagged: {
    name: "Flagged",
    empty: "Nothing is flagged.",
    hint: "Rows that were set aside. Deciding one clears its flag.",
  },
  audit: {
    name: "Audit",
    empty: "No sampled code is waiting for a check.",
    hint: "A random sample of automatic codes. Your verdicts give the precision above.",
  },
  coded: {
    name: "Coded",
    empty: "Type a wording above to see how it is coded.",
    hint: "Wordings that have an answer. A correction also reaches the entries on record.",
  },
  decisions: {
    name: "Decisions",
    empty: "Nothing has been decided yet.",
    hint: "Everyone's decisions, the latest first. Undoing one corrects the entries that used it.",
  },
};

export const ASSERTIONS = ["present", "suspected", "negated", "history", "family"];

/** What the coder has set up for the selected row, and not yet decided. */
export const blankDraft = () => ({
  example: 0,
  alone: null, // null: as the row suggests
  assertion: null,
  picked: null, // a list while several codes are being chosen
});

export const state = {
  view: location.hash.slice(1) in VIEWS ? location.hash.slice(1) : "queue",
  offset: 0,
  page: 0,
  more: false,
  rows: null, // null until the first list has come
  at: 0,
  marked: new Set(), // keys of rows
  draft: blankDraft(),
  found: null, // {text, options, at} while the thesaurus is being searched
  status: null,
  trouble: "",
  message: null, // {text, bad, undo}
};

export const selected = () => state.rows?.[state.at];

export const markedRows = () => (state.rows ?? []).filter((row) => state.marked.has(row.key));

/** The rows that a key would act on. */
export const targets = () => (state.marked.size ? markedRows() : [selected()].filter(Boolean));

export const isAlone = (row) => row.examples.length > 0 && (state.draft.alone ?? row.alone);

export const exampleOf = (row) => row.examples[state.marked.size ? 0 : state.draft.example];
