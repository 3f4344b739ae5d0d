"""Whatever bytes arrive, each message ends as a valid result or a valid rejection."""

import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clinorm.answer import answer
from clinorm.stream.decisions.log import DecisionLog
from clinorm.stream.decisions.overlay import Overlay
from clinorm_worker.batch import Batch
from clinorm_worker.decode import Decoder
from tests.schemas.validation import validator


class Message:
    """What the decoder asks of confluent-kafka's, which only a consumer can make.

    It has no `headers`, because the real one can crash the process.
    """

    def __init__(self, key, value):
        self.key, self.value = lambda: key, lambda: value
        self.topic, self.partition, self.offset = lambda: "entries", lambda: 0, lambda: 0
        self.timestamp = lambda: (1, 1000)


atoms = st.none() | st.booleans() | st.integers(-5, 2**64 - 1) | st.floats() | st.text(max_size=8)
values = atoms | st.lists(atoms, max_size=2) | st.sampled_from(["hta", "no asma", "negated", {}])
FIELDS = ("text", "revision", "withdrawn", "assertion", "condition", "patient", "metadata")
entries = st.fixed_dictionaries({"id": st.just("e") | values}, optional=dict.fromkeys(FIELDS, values))
messages = st.builds(Message, st.none() | st.binary(), st.none() | st.binary() | entries.map(orjson.dumps))


def run(normalizer, sent):
    batch = Batch(sent, [], model=normalizer.id)
    Decoder({}).decode(batch)
    batch.results = answer(batch.entries, normalizer, Overlay(DecisionLog()))
    return batch


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(messages, max_size=5))
def test_every_message_is_accounted_for(normalizer, sent):
    batch = run(normalizer, sent)
    for result in batch.results:
        validator("result").validate(result)
    for rejection in batch.rejections():
        validator("rejected").validate(rejection)
    assert sum(result["status"] != "rejected" for result in batch.results) + len(batch.rejections()) == len(
        sent
    )


def test_an_entry_with_too_many_problems_is_rejected_whole(normalizer):
    sent = [
        Message(None, orjson.dumps({"id": n, "text": "; ".join((["hta", "asma"] * n)[:n])})) for n in (50, 51)
    ]
    batch = run(normalizer, sent)
    assert [len(result["findings"]) for result in batch.results] == [50, 0]
    assert [rejection["reason"] for rejection in batch.rejections()] == ["too_many_problems"]


@pytest.mark.parametrize(
    ("value", "entry_id"),
    [
        (b'{"id": 17.0, "text": "hta"}', "17"),
        (b'{"id": 900000000000207008, "text": "hta"}', "900000000000207008"),
        (b'{"id": "007", "text": "hta", "revision": null, "withdrawn": false, "assertion": null}', "007"),
        (b'\xef\xbb\xbf{"id": 0, "text": "hta"}', "0"),
        (b'\0\0\0\0\x07{"id": "framed", "text": "hta"}', "framed"),
    ],
)
def test_ordinary_variants_of_an_entry_are_read(normalizer, value, entry_id):
    [result] = run(normalizer, [Message(None, value)]).results
    assert result == normalizer.normalize(["hta"], [entry_id])[0] | {"revision": 1000}
