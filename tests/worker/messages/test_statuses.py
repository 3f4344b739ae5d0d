import pytest

from tests.worker.messages.samples import Topic, condition, encoded, hl7, segment


def read(topic, sent):
    [finding] = topic.send(sent if isinstance(sent, bytes) else encoded(sent)).results[-1]["findings"]
    return finding["assertion"], finding["reason"], finding["code"]


@pytest.mark.parametrize(
    ("text", "status", "expected"),
    [
        ("padre con hta", "history", ("family", None, "Z82.49")),
        ("padre con hta", "present", ("family", None, "Z82.49")),
        ("padre con hta", "negated", ("family", "conflicting_cues", None)),
        ("no hta", "suspected", ("negated", "conflicting_cues", None)),
        ("no hta", "present", ("negated", "conflicting_cues", None)),
        ("no hta", "history", ("negated", None, None)),
        ("sospecha de hta", "negated", ("negated", None, None)),
        ("sospecha de hta", "present", ("present", None, "I10")),
        ("hta", "history", ("history", None, None)),
        ("antecedentes de hta", "history", ("history", None, None)),
    ],
)
def test_a_status_is_read_together_with_the_text(normalizer, text, status, expected):
    assert read(Topic(normalizer), {"id": 1, "text": text, "assertion": status}) == expected


ABSENT = [{"url": "urn:example:absent", "valueBoolean": True}]


@pytest.mark.parametrize(
    ("form", "sent", "key"),
    [
        ("hl7v2", hl7(segment("PRB", f1="AD", f3="^hta", f4="1", f13="R/O")), "r/o"),
        ("hl7v2", hl7(segment("PRB", f1="AD", f3="^hta", f4="1", f14="R^Revisar")), "PRB-14=R"),
        ("fhir", condition(verificationStatus={"text": "confirmed?"}), "Confirmed?"),
        ("fhir", condition(verificationStatus={"coding": [{"code": 3}]}), "verificationStatus=3"),
        ("fhir", condition(modifierExtension=ABSENT), "urn:example:absent=true"),
        ("json", {"id": 1, "text": "hta", "estado": 9}, "9"),
    ],
)
def test_an_unknown_status_goes_to_review_until_the_site_maps_it(normalizer, form, sent, key):
    topic = Topic(normalizer, format=form, status_field="estado")
    assert read(topic, sent) == ("present", "unknown_status", None)
    assert (topic.results[0]["status"], "=" in topic.results[0]["unknown_status"]) == ("review", True)
    mapped = Topic(normalizer, format=form, status_field="estado", statuses={key: "negated"})
    assert read(mapped, sent) == ("negated", None, None)
