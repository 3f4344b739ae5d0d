// How decisions are put to a coder.

export function outcome({ action, codes, assertion }) {
  if (action === "flag") return "flagged";
  const answer = codes.map(({ code, display }) => `${code} ${display}`).join(" + ") || "no code";
  return assertion ? `${answer} (${assertion})` : answer;
}

export function reach({ scope, entry }) {
  if (scope === "wording") return "every entry with this wording";
  return scope === "phrase" ? `every entry that reads “${entry.text}”` : `entry ${entry.id} alone`;
}
