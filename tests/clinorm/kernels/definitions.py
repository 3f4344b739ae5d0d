"""What the feature kernels compute, in plain Python. A new feature that compares words belongs here too."""

from functools import cache
from itertools import pairwise, product
from math import exp, log, log1p, sqrt

from rapidfuzz.distance import Indel, Prefix

from clinorm.kernels.rows import symbol_rows
from clinorm.languages.lexicon import is_number
from clinorm.languages.marks import AMBIGUOUS, NEGATION, SET_SHIFT, SIDE_SET, SIDES
from tests.clinorm.kernels.world import CONCEPTS, LEXICON, marks_of


@cache
def spelling_similarity(ours, theirs):
    """The Dice coefficient of the hashed bigrams, above chance; or more, for a shared root."""
    first, second = (
        {(64 * a + b) * 40503 // 512 % 128 for a, b in pairwise(symbol_rows([f" {word} "]).values.tolist())}
        for word in (ours, theirs)
    )
    if len(first & second) < 3 or is_number(ours) or is_number(theirs):
        return 0
    dice = 2 * len(first & second) / (len(first) + len(second))
    root, (shorter, longer) = Prefix.similarity(ours, theirs), sorted([len(ours), len(theirs)])
    by_root = 0.6 * root / shorter + 0.35 * root / longer if root >= min(4, shorter) else 0
    return min(max((dice - 0.4) / 0.6, by_root), 0.95)


def look_alike(ours, theirs):
    """For words of up to ten letters."""
    shorter, longer = sorted([ours, theirs], key=len)
    one_letter = any(
        longer[:place] + longer[place + 1 :] in (shorter, shorter[:place] + shorter[place + 1 :])
        for place in range(len(longer) - 1)
    )
    prefix = len(shorter) >= 5 and longer.endswith(shorter) and len(longer) - len(shorter) <= 3
    return len(shorter) >= 3 and (one_letter or prefix)


def string_metrics(ours, theirs, jaccard):
    shorter, longer = sorted([len(ours), len(theirs)])
    lengths = [length / 50 for length in (len(ours), len(theirs), shorter, longer)]
    return [
        *lengths,
        shorter / longer,
        (longer - shorter) / 50,
        Indel.normalized_similarity(ours, theirs),
        jaccard,
    ]


class Comparison:
    """Of one entry with a world's concepts."""

    def __init__(self, world, entry):
        self.world, self.entry, self.usage = world, entry, world.usage
        self.idf = lambda word: world.usage(word, "idf")
        self.needed = lambda word: 1 - world.usage(word, "optional")

    def link(self, links, *pair):
        return links.get(frozenset(pair), 0)

    def similar(self, ours, theirs):
        if ours == theirs:
            return 1
        if not is_number(ours) and LEXICON.opposed(ours, theirs):
            return 0
        spelled = spelling_similarity(ours, theirs) * (1 - self.link(self.world.distinct, ours, theirs))
        return 1 - (1 - spelled) * (1 - self.link(self.world.related, ours, theirs))

    def closest(self, words, others):
        return {word: max(self.similar(word, other) for other in others) for word in words}

    def mean(self, values, weight):
        return sum(weight(word) * value for word, value in values.items()) / sum(map(weight, values))

    def cover(self, concept):
        return self.closest(self.entry, self.world.profile(concept))

    def aligned(self, term):
        """The shares of the entry's and of the term's IDF that have a partner, and their harmonic mean."""
        ours = self.mean(self.closest(self.entry, term.words), self.idf)
        theirs = self.mean(self.closest(term.words, self.entry), self.idf)
        return ours, theirs, 2 * ours * theirs / (ours + theirs + 1e-9)

    def entry_features(self):
        return {
            "entry_mass": sum(map(self.idf, self.entry)),
            "entry_length": len(" ".join(self.entry)),
            "entry_side": marks_of(self.entry) & SIDES,
            "ambiguous": "od" in self.entry,
        }

    def profile_features(self, concept):
        idf, needed, bags = self.idf, self.needed, len(self.world.terms_of(concept))
        profile, cover = self.world.profile(concept), self.cover(concept)
        core = {word: part**2 * idf(word) for word, part in profile.items()}
        met = self.closest(profile, self.entry)
        share = {w: min(sum(part * self.similar(w, o) ** 2 for o, part in profile.items()), 1) for w in cover}
        pointing = {word: min(share[word] * bags / (self.usage(word, "terms") + 1), 1) for word in cover}
        plain = [word for word in cover if not LEXICON.marks(word) & (SIDES | AMBIGUOUS)]
        return {
            "covered": self.mean(cover, idf),
            "covered_weighted": self.mean(cover, lambda word: idf(word) * needed(word)),
            "uncovered_but_side": sum(
                idf(w) * (1 - c) for w, c in cover.items() if not LEXICON.marks(w) & SIDES
            ),
            "unread": 1 - min(cover.values()),
            "worst_uncovered": max(idf(word) * needed(word) * (1 - c) for word, c in cover.items()),
            "least_droppable": min(
                (self.usage(w, "droppable") for w, c in cover.items() if c < 0.5), default=1
            ),
            "head_covered": cover[self.entry[0]],
            "centroid": sum(idf(w) ** 2 * share[w] for w in cover) / sqrt(sum(idf(w) ** 2 for w in cover)),
            "likelihood": sum(log1p(share[word] * bags / (bags + 1) * exp(idf(word))) for word in cover),
            "specificity": max(pointing.values()),
            "context_specificity": max(map(pointing.get, plain), default=0),
            "evidence": sum(pointing[word] * needed(word) for word in cover),
            "core_covered": self.mean(met, core.get),
            "worst_core_missing": max(core[word] * (1 - met[word]) for word in profile),
        }

    def family_features(self, concept):
        world = self.world
        family = [other for other in range(CONCEPTS) if world.families[other] == world.families[concept]]
        lacking = marks_of(self.entry) & SIDES & ~marks_of(world.profile(concept))
        sided = [other for other in family if lacking & marks_of(world.profile(other))]
        words = [word for other in family for word in world.profile(other)]
        return {
            "family_covered": self.mean(self.closest(self.entry, words), self.idf),
            "family_votes": sum(world.votes[other] for other in family),
            "sibling_has_side": max((self.mean(self.cover(other), self.idf) for other in sided), default=0),
        }

    def term_features(self, term):
        every = [self.aligned(other) for other in self.world.terms_of(term.concept)]
        best, second, *_ = sorted([0, *(alignment for _, _, alignment in every)], reverse=True)
        ours = {word: 1 - c for word, c in self.closest(self.entry, term.words).items() if c < 1}
        theirs = {word: 1 - c for word, c in self.closest(term.words, self.entry).items() if c < 1}
        matched = [word for word in term.words if theirs.get(word, 0) <= 0.5]
        partners = [self.entry.index(max(self.entry, key=lambda o: self.similar(o, w))) for w in matched]
        swaps = (self.link(self.world.distinct, *pair) for pair in product(ours, theirs))
        return {
            "alignment": best,
            "second_alignment": second,
            "term_aligned": self.aligned(term)[1],
            "best_contained": max(of_entry * of_term**4 for of_entry, of_term, _ in every),
            "term_left": sum(self.idf(word) * left for word, left in theirs.items()),
            "entry_drop": sum(log(self.usage(word, "droppable")) * left for word, left in ours.items()),
            "term_drop": sum(log(self.usage(word, "droppable")) * left for word, left in theirs.items()),
            "entry_optional": sum(self.needed(word) * left for word, left in ours.items()),
            "term_optional": sum(self.needed(word) * left for word, left in theirs.items()),
            "swap_changes_concept": max(swaps, default=0),
            "entry_head": 1 - ours.get(self.entry[0], 0),
            "in_order": (bool(partners) + sum(b == a + 1 for a, b in pairwise(partners))) / len(term.words),
            "term_words": len(term.words),
        }

    def wording_features(self, term):
        texts, ours, theirs = (" ".join(self.entry), " ".join(term.words)), set(self.entry), set(term.words)
        metrics = string_metrics(*texts, len(ours & theirs) / len(ours | theirs))
        words = {"only_in_entry": ours - theirs, "only_in_term": theirs - ours, "in_both": ours & theirs}
        return {
            "letters_ratio": Indel.normalized_similarity(*texts),
            "letters_apart": Indel.distance(*texts),
            "maxent": self.world.weights @ [*metrics, 1]
            + sum(self.usage(w, n) for n in words for w in words[n]),
            "term_uses": term.uses,
            "term_in_thesaurus": term.in_thesaurus,
            "bag_uses": (term.uses + 2 * term.in_thesaurus) * (ours == theirs),
            "wording_uses": (term.uses + 2 * term.in_thesaurus) * (self.entry == term.words),
            "wording_in_thesaurus": term.in_thesaurus and self.entry == term.words,
        }

    def guards(self, term):
        profile, entry = self.world.profile(term.concept), self.entry
        new, lacking = [w for w in entry if w not in profile], [w for w in term.words if w not in entry]
        names = [poles_in(other.words) for other in self.world.terms_of(term.concept) if other.in_thesaurus]
        always = set.intersection(*names) if names else set()
        stated = poles_in(entry) - poles_in(profile)
        new_number = any(is_number(word) and cover < 0.9 for word, cover in self.cover(term.concept).items())
        return {
            "number_differs": new_number and any(is_number(word) and word not in entry for word in profile),
            "number_missing": new_number - any(map(is_number, lacking)),
            "side_differs": SIDE_SET
            in sets(stated) & sets(poles_in(profile)) | sets(always - poles_in(entry)),
            "opposite": bool(sets(stated) & sets(poles_in(term.words) | always) - {SIDE_SET}),
            "negation_differs": (marks_of(entry) & NEGATION) - (marks_of(term.words) & NEGATION),
            "lookalike": any(self.mistakable(*pair) for pair in product(new, lacking)),
        }

    def mistakable(self, *pair):
        both_real = all(map(LEXICON.is_medical_word, pair)) and self.similar(*pair) >= 0.5
        return (both_real or look_alike(*pair)) and self.link(self.world.related, *pair) < 0.5

    def features(self, term):
        of_concept = self.profile_features(term.concept) | self.family_features(term.concept)
        of_term = self.term_features(term) | self.wording_features(term) | self.guards(term)
        return self.entry_features() | of_concept | of_term


def poles_in(words):
    return {pole for word in words for pole in LEXICON.poles(word)}


def sets(poles):
    return {pole >> SET_SHIFT for pole in poles}
