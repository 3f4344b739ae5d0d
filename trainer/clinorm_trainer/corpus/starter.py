"""Lays the starter vocabulary over a thesaurus: by code on an ICD-10 list, elsewhere by shared terms."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from clinorm.icd.codes import ICD10, ICD10CM, standard
from clinorm.icd.defaults import IcdList
from clinorm.languages.lexicon import Lexicon
from clinorm.languages.starter import Codes, Problem
from clinorm.text.fold import fold
from clinorm.thesaurus import Concept, Course, Thesaurus

_SHORT = 5  # letters; a wording this short is too often another thing's initials to link two vocabularies
_USUAL = 2 / 3  # of a code's wordings, whose course is then the code's
_LEAST_SHARED = 20  # problems, from which a thesaurus's codes can be told to be ICD's
_MOST_NAMES = 3  # in the display of a code that several problems share

Key = frozenset[str]  # a wording's words


def starter_thesaurus(problems: Iterable[Problem], system: str) -> Thesaurus:
    """A concept for each code, named by its first problem. `add_starter` gives it the other wordings."""
    thesaurus: Thesaurus = {}
    for problem in sorted(problems, key=lambda problem: -len(problem.wordings)):
        if code := problem.codes.of(system).rstrip("?"):
            thesaurus.setdefault(
                code, Concept(code, [problem.name], system, origins={problem.name: "starter"})
            )
    return dict(sorted(thesaurus.items()))


def add_starter(thesaurus: Thesaurus, problems: Sequence[Problem], lexicon: Lexicon) -> None:
    """Adds wordings, courses and history codes in place. A wording that the thesaurus has stays its own."""
    key = _keys(lexicon)
    owners: dict[Key, dict[str, Concept]] = defaultdict(dict)
    for owner in thesaurus.values():
        for term in owner.terms if owner.selectable else ():
            owners[key(term)][owner.code] = owner
    sharing = [
        [owners[key(wording)] for wording in problem.wordings if len(wording) > _SHORT]
        for problem in problems
    ]
    icd = IcdList(thesaurus)
    named = Counter(concept.system for concept in icd.concepts if concept.system).most_common(1)
    system = named[0][0] if named else _edition(problems, sharing)
    find = _finder(thesaurus, icd, system)
    given: dict[Key, list[tuple[Concept, str, bool]]] = defaultdict(list)
    courses: dict[str, Counter[Course | None]] = defaultdict(Counter)
    untitled: dict[str, list[Problem]] = defaultdict(list)  # by code, where no list gives it a name
    for problem, shared in zip(problems, sharing, strict=True):
        coded = find(problem.codes)
        concept = coded or _linked(problem, shared)
        for one in [coded] if coded else [c for found in shared for c in found.values()]:
            courses[one.code][problem.course] += len(problem.wordings) + 1
        if concept is None:
            continue
        if concept.origin(concept.terms[0]) == "starter":
            untitled[concept.code].append(problem)
        if coded:
            found = {name: find(codes) for name, codes in problem.history_codes.items()}
            concept.history_codes = {n: c.code for n, c in found.items() if c} | concept.history_codes
        # An ICD code takes in problems that a finer thesaurus keeps apart, so there only initials are safe.
        disputed = problem.codes.of(system or ICD10).endswith("?")
        for wording in problem.wordings:
            if coded or len(wording) <= _SHORT or len({c for found in shared for c in found}) == 1:
                given[key(wording)].append((concept, wording, bool(coded and disputed)))
        for wording in problem.doubtful:
            given[key(wording)].append((concept, wording, True))
    for words, uses in given.items():
        _add_wordings(uses, owners[words], words, key)
    for code, given_courses in courses.items():
        thesaurus[code].course = thesaurus[code].course or _one_course(given_courses)
    for code, own in untitled.items():
        thesaurus[code].display = _display(code, own, key)


def _display(code: str, problems: list[Problem], key: Callable[[str], Key]) -> str:
    """Names the broadest problems of a code. One name alone would show Gaucher's disease as Fabry's."""
    names = [key(problem.name) for problem in problems]
    broadest = [problem for problem in problems if not any(name < key(problem.name) for name in names)]
    # Where ICD-10-CM moves some of them elsewhere, the code is named for those that stay.
    broadest = [problem for problem in broadest if problem.codes.cm == code] or broadest
    broadest.sort(key=lambda p: (-sum(key(p.name) < name for name in names), -len(p.wordings)))
    shown, said = [], set[Key]()
    for problem in broadest:
        if key(problem.name) not in said:
            shown.append(problem.name)
            said.update(map(key, [problem.name, *problem.wordings]))
    return " / ".join(shown[:_MOST_NAMES] + ["…"] * (len(shown) > _MOST_NAMES))


def _one_course(wordings: Counter[Course | None]) -> Course | None:
    """Problems of one code may differ in course. A lasting or unknown one asks a person where it matters."""
    [(usual, count)] = wordings.most_common(1)
    return usual if count >= _USUAL * wordings.total() else None if "lifelong" in wordings else "lasting"


def _add_wordings(
    uses: list[tuple[Concept, str, bool]], owners: dict[str, Concept], words: Key, key: Callable[[str], Key]
) -> None:
    """`uses` are the starter's wordings with these words, each with its concept and if it is doubtful."""
    firm = {concept.code for concept, _, doubtful in uses if not doubtful}
    for concept, wording, doubtful in uses:
        rivals = [
            (owner, term)
            for owner in owners.values()
            if concept.code not in owners
            for term in owner.terms
            if key(term) == words
        ]
        if any(owner.origin(term) != "title" for owner, term in rivals) and len(wording) > _SHORT:
            continue
        if not doubtful:  # a coder's knowledge outranks what was cut from a title
            for owner, term in rivals:
                if owner.origin(term) == "title":
                    owner.terms.remove(term)
        concept.add(wording, "starter", proposed=doubtful or (len(firm) > 1 and _is_twice(wording, uses)))


def _is_twice(wording: str, uses: list[tuple[Concept, str, bool]]) -> bool:
    return len({concept.code for concept, other, _ in uses if fold(other) == fold(wording)}) > 1


def _keys(lexicon: Lexicon) -> Callable[[str], Key]:
    """Short forms stay as they are, so that "DM2" under one concept says nothing of "diabetes mellitus 2"."""
    stems: dict[str, str] = {}
    keys: dict[str, Key] = {}

    def key(text: str) -> Key:
        if text not in keys:
            tokens = fold(text).split()
            kept = [token for token in tokens if token not in lexicon.stops or len(token) == 1] or tokens
            keys[text] = frozenset(stems.get(t) or stems.setdefault(t, lexicon.stem(t)) for t in kept)
        return keys[text]

    return key


def _linked(problem: Problem, shared: list[dict[str, Concept]]) -> Concept | None:
    """The one concept that has the problem's name."""
    named = shared[0] if shared and problem.wordings[0] == problem.name and len(problem.name) > _SHORT else {}
    return next(iter(named.values())) if len(named) == 1 else None


def _finder(thesaurus: Thesaurus, icd: IcdList, system: str | None) -> Callable[[Codes], Concept | None]:
    """Finds a problem's concept by its code, where the thesaurus is ICD-10 by name or by all appearances."""
    loose = {standard(code): concept for code, concept in thesaurus.items() if not concept.system}

    def find(codes: Codes) -> Concept | None:
        code = codes.of(system).rstrip("?") if system else ""
        return (icd.final(code) if icd.concepts else loose.get(code)) if code else None

    return find


def _edition(problems: Sequence[Problem], sharing: list[list[dict[str, Concept]]]) -> str | None:
    def agreeing(system: str) -> Iterator[bool]:
        for problem, shared in zip(problems, sharing, strict=True):
            if codes := {standard(code) for found in shared for code in found}:
                yield problem.codes.of(system) in codes

    system, agreed = max(((s, list(agreeing(s))) for s in (ICD10, ICD10CM)), key=lambda pair: sum(pair[1]))
    return system if len(agreed) >= _LEAST_SHARED and 2 * sum(agreed) > len(agreed) else None
