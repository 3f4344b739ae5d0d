"""The desk among the answers of replays, rollbacks and workers that wake late."""

from clinorm_schemas.standing import REPLAY, standing


def test_a_replays_findings_stand_with_the_coders_whatever_comes_after(bench, normalizer):
    [bad] = normalizer.normalize(["fiebre; vahído"], ["a"])
    normalizer.assign(bad["findings"][0], "I10")
    topic = [bench.take(bad := bad | {"model": "bad", "revision": 1})]
    bench.decide(bench.rows("coded", "vahído")[0], "R55")
    [decided] = bench.sent().values()
    topic += [bench.arrive("a", bad["text"], sequence=REPLAY), bench.take(decided), bench.take(bad)]
    topic += bench.sent().values()
    for order in (topic, topic[::-1]):
        assert [finding["code"] for finding in standing(order)["a"]["findings"]] == ["R50.9", "R55"]
