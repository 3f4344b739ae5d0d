"""What must hold of any entry, and of any entry built from known problems and cues."""

import orjson
from hypothesis import given, settings
from hypothesis import strategies as st

from clinorm_schemas.results import REASONS

PROBLEMS = {"asma": "J45.909", "gota": "M10.9", "epoc": "J44.9", "psoriasis": "L40.9", "lumbalgia": "M54.50"}
BEFORE = {
    "niega": "negated",
    "sin": "negated",
    "se descarta": "negated",
    "sospecha de": "suspected",
    "probable": "suspected",
    "tuvo": "history",
    "madre con": "family",
    "AF:": "family",
}
AFTER = {
    "descartada": "negated",
    "(-)": "negated",
    "?": "suspected",
    "resuelta": "history",
    "en el padre": "family",
}
SEPARATORS = [",", ";", ".", "y", "ni", "o", "pero", "/", "+", "-", "\n", ":", "(", ")", "con"]
OTHERS = ["izq", "desde 2009", "paciente con", "duelo por", "esposo", "riesgo de", "no", "de", "e", "2", "¿"]

quick = settings(max_examples=200, deadline=None, derandomize=True, database=None)
problems = st.sampled_from(sorted(PROBLEMS))
soups = st.lists(
    st.sampled_from([*PROBLEMS, *BEFORE, *AFTER, *SEPARATORS, *OTHERS]), min_size=1, max_size=9
).map(" ".join)


@quick
@given(text=soups | st.text(max_size=60))
def test_any_text_gives_a_result_that_keeps_the_contract(normalizer, text):
    [result] = normalizer.normalize([text])
    findings = result["findings"]
    assert orjson.loads(orjson.dumps(result))["text"] == text
    assert (result["status"] == "rejected") == (not text.strip()) == (not findings)
    assert (result["status"] == "review") == any(finding["status"] == "review" for finding in findings)
    end = 0
    for finding in findings:
        assert end <= finding["start"] < finding["end"] <= len(text)
        end = finding["end"]
        if finding["status"] == "review":
            assert finding["reason"] in REASONS
            assert finding["code"] is finding["about"] is None
        else:
            assert finding["about"]["code"] == finding["candidates"][0]["code"]


@quick
@given(text=soups)
def test_no_problem_is_left_out_of_the_findings(normalizer, text):
    [result] = normalizer.normalize([text])
    spans = " ".join(text[finding["start"] : finding["end"]] for finding in result["findings"])
    for problem in PROBLEMS:
        # In "tos sin asma" the asthma only qualifies the cough.
        assert spans.count(problem) == text.count(problem) or "sin" in text.split()


@quick
@given(
    problem=problems,
    cue=st.sampled_from([*BEFORE, *AFTER]),
    others=st.lists(problems, max_size=3, unique=True),
    data=st.data(),
)
def test_a_cued_problem_has_no_code_wherever_it_stands_in_a_list(normalizer, problem, cue, others, data):
    items = [other for other in others if other != problem]
    at = data.draw(st.integers(0, len(items)))
    items.insert(at, f"{cue} {problem}" if cue in BEFORE else f"{problem} {cue}")
    text = data.draw(st.sampled_from([", ", "; ", " y ", ". ", "\n", " / "])).join(items)
    [result] = normalizer.normalize([data.draw(st.sampled_from([text, text.upper(), text.title()]))])
    assert PROBLEMS[problem] not in [finding["code"] for finding in result["findings"]]
    assert result["findings"][at]["assertion"] == (BEFORE | AFTER)[cue]


UNKNOWN = ["anulado", "tachar", "zuvirán", "lo dudo", "posibilidades", "error de carga", "qwfp"]
SIGNS = ["☐", "[ ]", "≠", "↓", "→", "~", "†", "=", "✗", "🙂", "@"]
JOINTS = [", ", "; ", ": ", ". ", " y ", " con ", " / ", "\n", " - ", " ", " + "]


@settings(quick, max_examples=400)
@given(
    known=st.lists(problems, min_size=1, max_size=3, unique=True),
    unread=st.lists(st.sampled_from(UNKNOWN + SIGNS), min_size=1, max_size=2),
    data=st.data(),
)
def test_no_code_is_published_beside_something_unread(normalizer, known, unread, data):
    first, *others = data.draw(st.permutations(known + unread))
    text = first + "".join(data.draw(st.sampled_from(JOINTS)) + part for part in others)
    [result] = normalizer.normalize([data.draw(st.sampled_from([text, text.upper()]))])
    assert result["status"] == "review"
    assert [finding["code"] for finding in result["findings"] if finding["code"]] == []
