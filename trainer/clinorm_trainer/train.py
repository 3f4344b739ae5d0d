"""From a thesaurus and history to a model file."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import asdict
from functools import partial
from importlib.metadata import version
from itertools import combinations

import numpy as np

from clinorm.errors import ClinormError
from clinorm.languages.cues import cues_of
from clinorm.languages.lexicon import Lexicon
from clinorm.match.features.columns import COLUMNS
from clinorm.match.model import ANSWER, Model, SynonymClass
from clinorm.match.rank import Ranker
from clinorm.model.concepts import Concepts
from clinorm.model.file import ModelFile
from clinorm.model.manifest import FORMAT, Manifest
from clinorm.model.parts import to_arrays
from clinorm.model.sources import SOURCES, Sources
from clinorm.thesaurus import CheckedRow, HistoryRow, Thesaurus
from clinorm_trainer.corpus.enrich import enriched
from clinorm_trainer.corpus.folds import fold_count, has_enough_history
from clinorm_trainer.corpus.history import count_history
from clinorm_trainer.corpus.split_codes import hold_split_wordings
from clinorm_trainer.corpus.terms import Corpus
from clinorm_trainer.encoder.rescoring import Tuned, fit_rescorer, open_tuner
from clinorm_trainer.evaluate.held_out import quality_of
from clinorm_trainer.learn.build import Built, build
from clinorm_trainer.learn.checked import before_audits, calibrate_on
from clinorm_trainer.learn.examples import cross_fit
from clinorm_trainer.learn.private import private_words
from clinorm_trainer.learn.ranker import PARTS, fit_ranker
from clinorm_trainer.learn.threads import frugally, in_parallel
from clinorm_trainer.learn.words import Links
from clinorm_trainer.options import TrainingOptions
from clinorm_trainer.progress import Progress

_ANSWERED = 4096  # known wordings that one thread answers at a time


def train(
    thesaurus: Thesaurus,
    history: Sequence[HistoryRow],
    options: TrainingOptions,
    progress: Progress = lambda *_: None,
    checked: Sequence[CheckedRow] = (),
    decided: Collection[HistoryRow] = (),
) -> ModelFile:
    """The same inputs and options give the same file. `decided` are the rows of history that coders chose."""
    past = count_history(history, decided, options.seed)
    return train_from(Sources(thesaurus, past, list(checked), asdict(options)), progress)


@frugally()
def train_from(
    sources: Sources, progress: Progress = lambda *_: None, tuned: Tuned | None = None
) -> ModelFile:
    """Builds a model from its sources alone, which may be those of an earlier release.

    With `tuned`, that encoder is kept, and none is opened or tuned.
    """
    done, options = _stage(progress, "Gathering the terms", 1), TrainingOptions(**sources.options)
    cues, thesaurus = cues_of(options.pack), enriched(sources.thesaurus, options)
    successors = options.successors
    find = successors.finder(thesaurus)
    history = [past._replace(code=find(past.code) or "") for past in sources.history]
    history = [past for past in history if not successors.among(past.code)]
    corpus = Corpus.of(thesaurus, history, Lexicon.of(options.pack).sides)
    if not corpus.terms:
        raise ClinormError("the thesaurus has no term with a letter or a digit")
    tuner = open_tuner(options.encoder) if options.encoder and not tuned else None
    on_history = has_enough_history(corpus)
    done()
    examples = cross_fit(corpus, options, _stage(progress, "Scoring held-out entries", fold_count(corpus)))
    ranker, held_out, answered = fit_ranker(
        examples, on_history, options.seed, _stage(progress, "Fitting the ranker", PARTS)
    )
    quality = (
        quality_of(examples, held_out, options.threshold, "held-out history rows") if on_history else None
    )
    fitted = (examples, held_out) if tuner else None
    del examples

    done = _stage(progress, "Building the model", 2)
    built = build(corpus.terms, corpus, options)
    done()
    always_review = {find(code) or code for code in options.always_review}
    concepts = Concepts.of(thesaurus, always_review, options.initial_encounter, successors)
    if sources.checked:
        judged = built
        if (earlier := before_audits(history, sources.checked)) != history:
            unaided = Corpus.of(thesaurus, earlier)
            judged = build(unaided.terms, unaided, options)
        quality = (
            calibrate_on(sources.checked, judged, ranker, concepts, answered, options.threshold) or quality
        )
    model = _assemble(built, ranker, concepts, options.threshold)
    hold_split_wordings(model, built.terms, sources.history)
    done()
    manifest: Manifest = {
        "format": FORMAT,
        "release": version("clinorm"),
        "features": COLUMNS,
        "language": options.language,
        "systems": sorted({system for system, _ in concepts.systems if system}),
        "threshold": options.threshold,
        "concepts": len(thesaurus),
        "terms": sum(term.in_thesaurus for term in corpus.terms),
        "starter_terms": sum(term.origin == "starter" for term in corpus.terms),
        "history_rows": corpus.history_rows,
        "checked_rows": len(sources.checked),
        "decisions": list(options.decisions),
        "inputs": dict(options.inputs),
        "quality": quality,
        "cues": cues,
    }
    if tuned:
        model.rescorer = tuned.rescorer(built.terms, len(corpus.codes), partial(_stage, progress))
        manifest["encoder"] = tuned.manifest
    if tuner and fitted:
        rescoring = fit_rescorer(tuner, corpus, built.terms, fitted, options, partial(_stage, progress))
        # Only now: known wordings have their answers, and are never rescored.
        model.rescorer, manifest["encoder"] = rescoring.rescorer, rescoring.manifest
        if on_history:
            manifest["quality"] = quality_of(
                rescoring.examples, rescoring.held_out, options.threshold, "held-out history rows"
            )
    return ModelFile.pack(manifest, {SOURCES: sources.to_array(), **to_arrays(model, "model")})


def _stage(progress: Progress, name: str, steps: int) -> Callable[[], object]:
    counter = iter(range(steps + 1))
    progress(name, next(counter), steps)
    return lambda: progress(name, next(counter), steps)


def _assemble(built: Built, ranker: Ranker, concepts: Concepts, threshold: float) -> Model:
    rows: dict[str, int] = {}
    model = Model(
        built.retriever,
        ranker,
        concepts,
        threshold,
        texts=[term.text for term in built.terms],
        wording_of=np.array([rows.setdefault(term.wording, len(rows)) for term in built.terms], np.int32),
        wordings=list(rows),
        answers=np.zeros(0, ANSWER),
        private=private_words(built.terms),
        classes=_classes(built.links),
    )
    batches = (model.wordings[start : start + _ANSWERED] for start in range(0, len(rows), _ANSWERED))
    model.answers = np.concatenate(in_parallel(model.answer, batches))
    return model


def _classes(links: Links) -> list[SynonymClass]:
    vocabulary, differences = links.vocabulary, links.differences
    counts = Counter(dict(zip(vocabulary.speller.tokens, vocabulary.speller.counts.tolist(), strict=True)))
    spelled = {vocabulary.forms[token]: token for token, _ in reversed(counts.most_common())}
    classes: list[SynonymClass] = []
    for members in links.classes:
        pairs = [((a, b), (members[a], members[b])) for a, b in combinations(range(len(members)), 2)]
        classes.append(
            {
                "words": [spelled.get(vocabulary.words[word], vocabulary.words[word]) for word in members],
                "edges": [
                    (a, b, links.edges[p], differences.swap_changed[p])
                    for (a, b), p in pairs
                    if p in links.edges
                ],
                "forced": [places for places, pair in pairs if pair in links.forced],
            }
        )
    return classes
