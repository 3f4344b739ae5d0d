"""The cases in cases/, each a line of `entry => finding | finding`.

A finding lists what must hold of it: its assertion, `=CODE` (coded, and true of the patient), `~CODE` (coded,
with `code` null), `not:CODE`, `review` and its reason, `@relative`, and its side, if it has one.
`nocode` alone says that no finding has a `code`, and `not:CODE` alone that none has that one.
"""

from pathlib import Path

from clinorm.thesaurus import Concept

CASES = Path(__file__).with_name("cases")
SIDES = {"left", "right", "bilateral"}


def read_cases(language):
    lines = (CASES / f"{language}.txt").read_text(encoding="utf-8").splitlines()
    pairs = [line.split(" => ") for line in lines if line and not line.startswith("#")]
    return [(text.replace("\\n", "\n"), expected) for text, expected in pairs]


def read_small_thesaurus(language):
    lines = (CASES / f"thesaurus-{language}.txt").read_text(encoding="utf-8").splitlines()
    return {code: Concept(code, terms.split("; ")) for code, terms in (line.split(": ") for line in lines)}


def facts(finding):
    about = finding["about"] and ("=" if finding["code"] else "~") + finding["about"]["code"]
    relative = finding["relative"] and "@" + finding["relative"]
    status = "review" if finding["status"] == "review" else None
    return list(
        filter(
            None, [finding["assertion"], about, status, finding["reason"], finding["laterality"], relative]
        )
    )


def describe(result):
    return " | ".join(" ".join(facts(finding)) for finding in result["findings"])


def meets(result, expected):
    findings = result["findings"]
    codes = {finding["code"] for finding in findings} - {None}
    if expected == "nocode":
        return not codes
    if expected.startswith("not:"):
        return expected[4:] not in codes
    wanted = [part.split() for part in expected.split(" | ")]
    return len(wanted) == len(findings) and all(map(_holds, findings, wanted))


def _holds(finding, wanted):
    found = facts(finding)
    return SIDES.intersection(found) <= set(wanted) and all(
        finding["code"] != fact[4:] if fact.startswith("not:") else fact in found for fact in wanted
    )
