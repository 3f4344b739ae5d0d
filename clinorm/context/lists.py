"""Finds lists that have no separators ("hta dm2 dlp"), and codes that cover two problems at once."""

from collections.abc import Sequence
from itertools import pairwise

from clinorm.context.clause import Clause
from clinorm.context.language import Language
from clinorm.context.matches import LIKELY, Matches, best_code
from clinorm.context.names import content
from clinorm.context.scope import Problem
from clinorm.text.fold import fold

_LONGEST_ITEM = 6  # words
# ICD categories that share a code in a third, or under a name that neither's words lead to.
_LINKED = {
    frozenset(("I10", "N18")): "I12.9",
    frozenset(("I10", "I50")): "I11.0",
    frozenset(("N20", "N13")): "N13.2",
}
_POSSIBLE = 0.05  # the score from which a candidate is more than the next on the list


def item_starts(words: Sequence[str], language: Language) -> list[int]:
    """If the words are several known wordings in a row, where each but the first starts."""
    # For each place that whole items lead up to, where the last starts. Breadth-first, so fewest win.
    came_from, places, known = {0: 0}, [0], language.matcher.known
    for start in places:
        wording = ""
        for end, word in enumerate(words[start : start + _LONGEST_ITEM], start + 1):
            wording = f"{wording} {word}" if wording else word
            if end not in came_from and (
                (wording in known and wording not in language.generic)
                or (wording == word and language.is_short_form(word))
            ):
                came_from[end] = start
                places.append(end)
    starts, place = [], len(words)
    while place := came_from.get(place, 0):
        starts.append(place)
    return starts[::-1]


def items_of(clause: Clause, language: Language) -> list[Clause]:
    """The known wordings of which a clause's core is made, if it is nothing else."""
    words = [
        fold(clause.text[start:end]) if "#" in keys else " ".join(keys) for start, end, keys, _ in clause.core
    ]
    if not (starts := item_starts(words, language)):
        return []
    cuts = [0, *(clause.marks.index(clause.core[start]) for start in starts), len(clause.marks)]
    items = [
        Clause(clause.text, clause.marks[a:b], "comma" if a else clause.joint) for a, b in pairwise(cuts)
    ]
    items[0].heading, items[0].doubt, items[-1].doubt = clause.heading, clause.doubt, clause.doubt
    return items if all(item.core for item in items) else []


def split_run_on(
    problem: Problem, items: list[Clause] | None, matches: Matches, language: Language
) -> list[Problem]:
    """Words with no separator are a list only if they cannot be one phrase."""
    if not items:
        return [problem]
    whole = matches.of(problem.whole)
    found = [matches.found[item.wording] for item in items]
    codes = [best_code(match) or "" for match in found]
    if len(set(codes)) < len(codes) or any(match.reason for match in found):
        return [problem]
    shorts = [language.is_short_form(fold(item.wording)) for item in items]
    # An adjective needs its noun, and an episode or a symptom takes a complement: "covid pneumonia".
    nouns = [
        language.concepts.course(code) in ("lifelong", "lasting")
        and (len(item.core) > 1 or not item.core[0].keys[0].endswith(language.adjectives))
        for item, code in zip(items, codes, strict=True)
    ]
    blends = best_code(whole) not in codes and whole.confidence >= LIKELY / 2
    is_list = all(map(max, shorts, nouns)) and not blends
    if not is_list and (len(items) == 2 or blends):
        return [problem]
    return [Problem(item, item, may_be_phrase=not is_list) for item in items]


def completions(clauses: list[Clause], language: Language) -> dict[Clause, str]:
    """The known wordings that clauses make with a head or a tail of the one across an "and"."""
    found = {}
    for left, right in pairwise(clauses):
        if right.joint != "and" or left.closing or right.opening or not (left.core and right.core):
            continue
        heads = [
            f"{left.spell(left.core[:at])} {right.wording}" for at in range(1, len(left.core))[:_LONGEST_ITEM]
        ]
        tails = [
            f"{left.wording} {right.spell(right.core[at:])}"
            for at in range(1, len(right.core))[-_LONGEST_ITEM:]
        ]
        for clause, wordings in ((right, heads[::-1]), (left, tails)):
            if wording := next(filter(language.matcher.knows, wordings), None):
                found[clause] = wording
    return found


def combination(
    left: Clause, right: Clause, both: Clause, matches: Matches, language: Language
) -> str | None:
    """The code, if there is one, that covers two problems joined by "with" or "and"."""
    names, whole = language.names, matches.of(both)
    parts = {best_code(matches.of(part)) or "": part for part in (left, right)}
    if len(parts) == 1:
        return None
    ranked = [candidate["code"] for candidate in whole.candidates]
    for candidate in whole.candidates:
        code, is_likely = (
            candidate["code"],
            candidate["score"] >= (_POSSIBLE if right.joint == "with" else LIKELY),
        )
        if (
            is_likely
            and code not in parts
            and all(names.has_words(code, content(part.core)) for part in parts.values())
        ):
            return code
    (first, one), (second, other) = parts.items()
    linked = _LINKED.get(frozenset((first[:3], second[:3]))) if language.concepts.is_icd else None
    if linked and right.joint == "with":
        return language.concepts.find(linked)
    found = names.complicated_by(first, content(other.core)) + names.complicated_by(second, content(one.core))
    found = [code for code in found if code not in parts]
    return next((code for code in [*ranked, *found] if code in found), None)
