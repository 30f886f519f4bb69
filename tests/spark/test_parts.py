from collections import Counter
from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from rsa_spark.spark.parts import Plan


def planned(costs, parts, run_id="run"):
    stats = SimpleNamespace(costs=Counter(costs), residues=Counter(dict.fromkeys(costs, 10)))
    return Plan.balanced(stats, parts, run_id)


@given(st.dictionaries(st.integers(0, 999), st.integers(1, 10**6), min_size=1), st.integers(1, 20))
def test_every_bucket_is_in_one_part_and_the_parts_are_even(costs, parts):
    plan, loads = planned(costs, parts), Counter()
    for bucket, part in plan.part_of.items():
        loads[part] += costs[bucket]
    assert plan.part_of.keys() == costs.keys()
    assert len(loads) == len(set(plan.names)) == min(parts, len(costs))
    assert plan.residues.total() == 10 * len(costs)
    for bucket, part in plan.part_of.items():  # moving none would lower the greater load
        assert loads[part] - costs[bucket] <= min(loads.values())
    assert planned(dict(reversed(costs.items())), parts) == plan


def test_a_titin_has_a_part_to_itself_and_runs_share_no_names():
    costs = dict.fromkeys(range(1, 100), 1) | {500: 80}
    plan = planned(costs, 3)
    assert [bucket for bucket, part in plan.part_of.items() if part == 0] == [500]
    assert not set(plan.names) & set(planned(costs, 3, "other").names)
