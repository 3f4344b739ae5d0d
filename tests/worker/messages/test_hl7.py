import pytest

from clinorm_schemas.rejected import InvalidMessage
from tests.worker.messages.samples import PID, PV1, hl7, reader, segment

read = reader(format="hl7v2")


def prb(action="AD", coded="^hta", instance="77", **fields):
    return segment("PRB", f1=action, f3=coded, f4=instance, **fields)


def test_a_problem_keeps_its_id_from_message_to_message():
    added, updated, deleted = (
        read(hl7(PID, prb(action), control=action))[0] for action in ("AD", "UP", "DE")
    )
    assert added["id"] == updated["id"] == deleted["id"] == "EHR/NORTH/PRB/77"
    assert (added["text"], added["patient"], added["metadata"]["message"]) == ("hta", "P1^^^H", "AD")
    assert [entry.get("withdrawn") for entry in (added, updated, deleted)] == [None, None, True]


def test_a_problem_without_an_id_is_refused_alone():
    first, second, third = read(hl7(PID, prb(instance=""), "DG1|1||^tos", prb()))
    assert (first.reason, second.reason, third["text"]) == ("missing_id", "missing_id", "hta")


@pytest.mark.parametrize(
    ("coded", "text"),
    [
        ("I10^Hypertension^I10^^^^^^tensión alta", "tensión alta"),
        ("I10^Hypertension^I10", "Hypertension"),
        ("sosp hta", "sosp hta"),
        ("I10", ""),
        ('^""', ""),
        ("^nausea & vomiting", "nausea & vomiting"),
        (r"^a\F\b\S\c\T\d\R\e\E\F\E\f", r"a|b^c&d~e\F\f"),
        (r"^\H\tos\N\\.br\u\XC3\\XB1\a", "tos\nuña"),
        (r"^c\ dolor s\ fiebre", r"c\ dolor s\ fiebre"),
        ("^dolor\nlumbar", "dolor\nlumbar"),
    ],
)
def test_the_text_is_what_the_clinician_wrote(coded, text):
    assert read(hl7(prb(coded=coded)))[0]["text"] == text


@pytest.mark.parametrize(
    ("fields", "assertion"),
    [
        ({"f13": "C^Confirmed", "f14": "A^Active"}, None),
        ({"f13": "P^Provisional"}, "suspected"),
        ({"f13": "Ruled-out", "f14": "I"}, "negated"),
        ({"f14": "413322009^^SCT"}, "history"),
        ({"f14": "R"}, "history"),
        ({"f14": "3^^L^413322009^Resolved^SCT"}, "history"),
        ({"f14": "^Guérie"}, "history"),
        ({"f9": "20250101"}, "history"),
        ({"f9": "20250101", "f14": "Active"}, None),
    ],
)
def test_a_problems_status_becomes_its_assertion(fields, assertion):
    assert read(hl7(prb(**fields)))[0].get("assertion") == assertion


@pytest.mark.parametrize(
    ("charset", "encoding"),
    [("8859/1", "latin-1"), ("ISO-8859-1", "latin-1"), ("8859/15", "iso8859-15"), ("UNICODE UTF-8", "utf-8")],
)
def test_msh_18_names_the_character_set(charset, encoding):
    assert read(hl7(prb(coded="^uña"), charset=charset, encoding=encoding))[0]["text"] == "uña"


def test_without_msh_18_the_topics_setting_decides():
    message = hl7(prb(coded="^uña"), encoding="cp1252")
    assert reader(format="hl7v2", encoding="cp1252")(message)[0]["text"] == "uña"
    with pytest.raises(InvalidMessage) as raised:
        read(message)
    assert raised.value.reason == "invalid_encoding"
    assert "MSH-18" in raised.value.detail


@pytest.mark.parametrize(
    "sent",
    [
        lambda message: b"\x0b" + message + b"\x1c\r",
        lambda message: b"\xef\xbb\xbf" + message.replace(b"\r", b"\n"),
        lambda message: message.replace(b"\r", b"\r\n\r\n"),
        lambda message: message.replace(b"|", b"!").replace(b"^", b"$"),
        lambda message: b"FHS|^~\\&\rBHS|^~\\&\r" + message + b"BTS|1\rFTS|1",
    ],
)
def test_framing_line_ends_and_separators_change_nothing(sent):
    message = hl7(PID, "ZXY|1", "PRB|AD||^hta|77")
    assert read(sent(message)) == read(message)


def test_each_message_of_a_batch_has_its_own_patient():
    entries = read(hl7(PID, prb()) + hl7(prb(instance="78")))
    assert [entry.get("patient") for entry in entries] == ["P1^^^H", None]


def test_a_message_with_nothing_to_code_gives_no_entry():
    assert read(hl7(PID, PV1, "DG1|1", prb("LI"))) == []


def test_other_bytes_are_not_a_message():
    with pytest.raises(InvalidMessage, match="invalid_message"):
        read(b'{"id": "1", "text": "hta"}')


@pytest.mark.parametrize("charset", ["ISO IR6", "ISO_IR 6", "US-ASCII", "ISO IR100", "ISO IR192"])
def test_the_registry_names_of_character_sets_are_known(charset):
    assert read(hl7(prb(), charset=charset))[0]["text"] == "hta"


def test_one_bad_message_of_a_batch_is_refused_alone():
    first, bad, last = read(hl7(prb()) + hl7(prb(), charset="KLINGON") + hl7(prb(coded="^tos")))
    assert (first["text"], bad.reason, last["text"]) == ("hta", "invalid_encoding", "tos")
    assert "message 2" in bad.detail


@pytest.mark.parametrize(
    ("dg1", "system"),
    [
        ("DG1|1||R05.9^tos^ICD-10-CM", "http://hl7.org/fhir/sid/icd-10-cm"),
        ("DG1|1|I10|R05^tos", "http://hl7.org/fhir/sid/icd-10"),
        ("DG1|1|I9|R05^tos^urn:oid:1.2.3", "urn:oid:1.2.3"),
        ("DG1|1||7^tos^99X", "urn:hl7v2:99X"),
    ],
)
def test_a_senders_coding_keeps_its_system(dg1, system):
    assert read(hl7(PID, PV1, dg1))[0]["condition"]["code"]["coding"][0]["system"] == system
