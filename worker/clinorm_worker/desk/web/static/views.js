// The views, each with all that sets it apart. Its `name` also finds its phrases and its count in the status.
//
//   decides              whether its rows are wordings to decide
//   secondLine, aside    what the list shows under and beside a row's text
//   single, marked       what is shown of the selected row, and of marked ones
//   footer               what stands under the list
//   page                 what it shows in place of a list

import { h } from "./core/dom.js";
import { language, moment, number, outcome, phrase, t } from "./core/words.js";
import { markedDecisions, pastDecision } from "./draw/decisions.js";
import { overview } from "./draw/overview.js";
import { tag } from "./draw/parts.js";
import { markedSubjects, size, standing, subject, why } from "./draw/subject.js";

const narrow = (decision) => (decision.scope === "wording" ? "" : ` · ${t(`list.one_${decision.scope}`)}`);

const wordings = {
  decides: true,
  secondLine: (row) =>
    row.reason ? why(row) : outcome({ codes: row.answer }) + (row.decision ? ` · ${row.decision.author}${narrow(row.decision)}` : ""),
  aside: (row) => [
    row.backfill && tag(t("list.backfill"), "origin"),
    row.alike > 0 && h("small.alike", { title: t("list.alike") }, `+${number(row.alike)}`),
    row.count > 0 && h("span.count", { title: t("list.entries") }, number(row.count)),
  ],
  single: (row) => subject(row, size(row), standing(row)),
  marked: markedSubjects,
};

export const VIEWS = [
  { ...wordings, name: "queue" },
  { ...wordings, name: "flagged", secondLine: ({ flags: [first] }) => first && `${first.author}: ${first.comment || t("list.no_comment")}` },
  {
    ...wordings,
    name: "audit",
    aside: null,
    single: (row) => subject(row, "", h("p.note", phrase("row.audit", { answer: h("b", outcome({ codes: row.answer })) }))),
  },
  { ...wordings, name: "coded" },
  {
    name: "decisions",
    secondLine: (row) => outcome(row) + narrow(row),
    aside: (row) => h("small.when", row.state === "in_force" ? row.author : t(`states.${row.state}`), h("br"), moment(row.time)),
    single: pastDecision,
    marked: markedDecisions,
    footer: () => h("a", { href: `api/decisions.csv?language=${language}`, download: "" }, t("list.export")),
  },
  { name: "overview", page: overview },
];
