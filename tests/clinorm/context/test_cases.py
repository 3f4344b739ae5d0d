import pytest

from tests.clinorm.context.notation import describe, meets, read_cases

LANGUAGES = ("es", "en", "fr")


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        pytest.param(language, text, expected, id=f"{language}: {text}")
        for language in LANGUAGES
        for text, expected in read_cases(language)
    ],
)
def test_case(normalizers, language, text, expected):
    [result] = normalizers[language].normalize([text])
    assert meets(result, expected), f"expected {expected}, got {describe(result)}"


@pytest.mark.parametrize("language", LANGUAGES)
def test_findings_do_not_depend_on_batch_or_order(normalizers, language):
    normalizer, texts = normalizers[language], [text for text, _ in read_cases(language)]
    alone = [normalizer.normalize([text])[0]["findings"] for text in texts]
    assert [result["findings"] for result in normalizer.normalize(texts)] == alone
    assert [result["findings"] for result in normalizer.normalize(texts[::-1])] == alone[::-1]


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_term_of_the_thesaurus_is_one_finding_of_its_own_concept(normalizers, language):
    normalizer = normalizers[language]
    terms = [(term, code) for code in normalizer.concepts.codes for term in normalizer.concepts.terms(code)]
    results = normalizer.normalize([term for term, _ in terms])
    wrong = [
        (term, describe(result))
        for (term, code), result in zip(terms, results, strict=True)
        if [finding["code"] or finding["reason"] for finding in result["findings"]]
        not in ([code], ["ambiguous_wording"], ["low_confidence"])
    ]
    assert wrong == []
