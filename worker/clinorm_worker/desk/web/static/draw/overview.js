// Draws the lead's charts. Every bar has its figure beside it, so nothing has to be read off an axis.

import { h } from "../core/dom.js";
import { day, number, percent, t } from "../core/words.js";

const DAY = 86_400; // seconds

function bar(side, share) {
  const element = h("span.bar");
  element.style[side] = `${100 * share}%`;
  return element;
}

const card = (name, ...content) => h(`figure.${name}`, h("figcaption", t(`overview.${name}`)), content);

/** `valueOf` gives null for a week without the figure. Shares are drawn against 100%. */
function columns(weeks, valueOf, label, top = Math.max(1, ...weeks.map(valueOf))) {
  const column = (week) => {
    const value = valueOf(week);
    return h("li", h("div", h("b", value === null ? "–" : label(value, week)), bar("height", (0.8 * value) / top)), h("small", day(week.monday)));
  };
  return h("ol.columns", weeks.map(column));
}

/** A table with a row for each name, its count in each week, and a bar for the total. */
function ranking(weeks, lines, labelOf) {
  if (!lines.length) return h("p.quiet", t("overview.nothing"));
  const line = ({ name, counts, total }) =>
    h("tr", h("td", labelOf(name)), counts.map((count) => h("td", count ? number(count) : "")),
      h("td", h("b", number(total))), h("td.share", bar("width", total / lines[0].total)));
  return h("table", h("tr", h("th"), weeks.map((week) => h("th", day(week.monday))), h("th", t("overview.total")), h("th")), lines.map(line));
}

export function overview({ weeks, coders, reasons }) {
  const share = (part, whole) => (whole ? part / whole : null);
  const short = (value) => number(value, { notation: value < 10_000 ? "standard" : "compact" });
  const audited = (value, week) => [percent(value), h("small", `${week.right}/${week.judged}`)];
  return [
    card("entries", columns(weeks, (week) => week.entries, short)),
    card("automatic", columns(weeks, (week) => share(week.automatic, week.entries), percent, 1)),
    card("precision", columns(weeks, (week) => share(week.right, week.judged), audited, 1)),
    card("backlog", columns(weeks, (week) => week.waiting, short)),
    card("age", columns(weeks, (week) => week.oldest && week.oldest / DAY, (days) => number(days, { maximumFractionDigits: 1 }))),
    card("coders", ranking(weeks, coders, (name) => name)),
    card("reasons", ranking(weeks, reasons, (name) => t(`reasons.${name}`))),
  ];
}
