"""Where a list has a code for each side, gives those the everyday wordings of the code without a side."""

from clinorm.icd.codes import standard
from clinorm.icd.defaults import IcdList
from clinorm.icd.titles import INITIAL_ENCOUNTER, plain_wordings
from clinorm.languages.lexicon import Lexicon
from clinorm.text.fold import fold
from clinorm.thesaurus import Concept

_PAIRED = "eye ear eyelid limb side sided ojo oido parpado miembro lado"  # what a title may add to a side


def add_sided_wordings(icd: IcdList, lexicon: Lexicon) -> None:
    """Each wording of "Pain in unspecified knee" goes, with "right", to "Pain in right knee"."""
    names = {lexicon.stem(word): side.split()[0] for side in lexicon.sides for word in side.split()}

    paired = set(map(lexicon.stem, _PAIRED.split()))

    def words(concept: Concept) -> set[str]:
        title = INITIAL_ENCOUNTER.split(concept.terms[0])[0]
        return {
            w for token in fold("".join(plain_wordings([title])[:1])).split() for w in lexicon.words(token)
        }

    for concept in icd.by_code.values():
        everyday = [
            term
            for term in concept.terms
            if concept.origin(term) == "starter"
            and names.keys().isdisjoint(w for token in fold(term).split() for w in lexicon.words(token))
        ]
        if not everyday or not names.keys().isdisjoint(own := words(concept)):
            continue
        for sibling in _siblings(icd, concept):
            theirs = words(sibling)
            sides, spare = theirs & names.keys(), theirs - own - names.keys()
            if len(sides) == 1 and own <= theirs and spare <= paired:
                sibling.course = sibling.course or concept.course
                sibling.history_codes = concept.history_codes | sibling.history_codes
                for wording in everyday:
                    sibling.add(f"{wording}, {names[min(sides)]}", "starter")


def _siblings(icd: IcdList, concept: Concept) -> list[Concept]:
    """The final codes that differ from its own in one character after the dot."""
    dotted = standard(concept.code) or ""
    others = (f"{dotted[:at]}{digit}{dotted[at + 1 :]}" for at in range(4, len(dotted)) for digit in "01234")
    return [icd.by_code[c] for c in others if c != dotted and c in icd.by_code and icd.by_code[c].selectable]
