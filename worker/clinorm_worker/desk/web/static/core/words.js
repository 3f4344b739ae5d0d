// The coder's language: its phrases, numbers and dates, and how decisions are put in it.

export const LANGUAGES = { es: "Español", en: "English", fr: "Français" };

const preferred = [localStorage.language ?? "", ...navigator.languages].map((tag) => tag.split("-")[0]);

export let language = preferred.find((name) => Object.hasOwn(LANGUAGES, name)) ?? "en";
let phrases = {};

export async function speak(name) {
  phrases = await (await fetch(`words/${name}`)).json();
  language = document.documentElement.lang = name;
}

/** The browser's own region decides between 1.000 and 1,000. */
const locale = () => navigator.languages.find((tag) => tag.startsWith(language)) ?? language;

export const number = (value, options) => value.toLocaleString(locale(), options);

export const score = (value) => number(value, { minimumFractionDigits: 2, maximumFractionDigits: 2 });

/** Rounded down, so that only a perfect share reads as 100%. */
export const percent = (share) => number(Math.floor(share * 1000 + 1e-9) / 1000, { style: "percent", maximumFractionDigits: 1 });

export const moment = (time) => new Date(time).toLocaleString(locale(), { dateStyle: "medium", timeStyle: "short" });

export const day = (date) => new Date(date).toLocaleDateString(locale(), { day: "numeric", month: "short", timeZone: "UTC" });

/** A phrase with its `{blanks}` filled, as a list, since a value may be a node. `count` chooses in "one|many". */
export function phrase(key, values = {}) {
  const [group, name] = key.split(".");
  const forms = (phrases[group]?.[name] ?? name).split("|");
  const pieces = (values.count === 1 ? forms[0] : forms.at(-1)).split(/\{(\w+)\}/);
  const filled = (value) => (typeof value === "number" ? number(value) : value);
  return pieces.map((piece, index) => (index % 2 ? filled(values[piece]) : piece));
}

export const t = (key, values) => phrase(key, values).join("");

export function duration(seconds) {
  if (seconds < 60) return "< 1 min";
  if (seconds < 2 * 3600) return `${Math.floor(seconds / 60)} min`;
  return seconds < 2 * 86400 ? `${Math.floor(seconds / 3600)} h` : t("header.days", { count: Math.floor(seconds / 86400) });
}

export const titled = ({ code, display }) => `${code} ${display ?? t("concept.retired")}`;

export function outcome({ action, codes, assertion }) {
  if (action === "flag") return t("decision.flagged");
  const answer = codes.map(titled).join(" + ") || t("decision.no_code");
  return assertion ? `${answer} (${t(`assertions.${assertion}`)})` : answer;
}

export const reach = ({ scope, entry }) => t(`reach.${scope}`, entry ?? {});
