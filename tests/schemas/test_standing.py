from hypothesis import given, settings
from hypothesis import strategies as st

from clinorm_schemas.standing import Standing, standing

results = st.lists(
    st.fixed_dictionaries(
        {"id": st.sampled_from("ab"), "revision": st.integers(0, 2), "sequence": st.integers(0, 2)}
    )
)


@settings(derandomize=True)
@given(results)
def test_the_highest_revision_then_sequence_then_position_stands(records):
    kept = Standing()
    for position, record in enumerate(records):
        record["position"] = position
        kept.offer(record, position)
    for entry_id, result in standing(records).items():
        rivals = [record for record in records if record["id"] == entry_id]
        assert result is max(rivals, key=lambda r: (r["revision"], r["sequence"], r["position"]))
        assert kept.get(entry_id) == result["position"]


@settings(derandomize=True)
@given(results, st.integers(0, 20))
def test_reading_again_from_any_offset_changes_nothing(records, offset):
    assert standing(records + records[offset:]) == standing(records)
