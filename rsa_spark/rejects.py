"""Stops a job when so many proteins are rejected that the input itself must be wrong."""

from collections import Counter
from collections.abc import Mapping, Sequence

from rsa_spark.errors import UserError
from rsa_spark.protein import Reject

_ALWAYS_TOLERATED = 10


def check_rejects(accepted: Counter[str], rejects: Sequence[Reject], max_share: float) -> None:
    """Raise a UserError if a proteome has too many rejects. `accepted` counts by proteome."""
    sizes = accepted + Counter(reject.proteome for reject in rejects)
    rejected = pooled(Counter(reject.proteome for reject in sorted(rejects)), sizes)
    totals = pooled(sizes, sizes)
    for pool, count in rejected.items():
        total = totals[pool]
        too_many = count > max_share * total and count > min(_ALWAYS_TOLERATED, total / 2)
        if too_many or not accepted:
            members = [r for r in sorted(rejects) if _pool(r.proteome, sizes) == pool]
            raise UserError(_refusal(pool, members, total))


def pooled(counts: Mapping[str, int], sizes: Mapping[str, int]) -> Counter[str]:
    """Sum counts by proteome. Files of one protein each are judged together, as "the input"."""
    sums = Counter[str]()
    for proteome, count in counts.items():
        sums[_pool(proteome, sizes)] += count
    return sums


def _pool(proteome: str, sizes: Mapping[str, int]) -> str:
    return proteome if proteome and sizes[proteome] > 1 else "the input"


def _refusal(name: str, rejects: list[Reject], total: int) -> str:
    examples = "".join(
        f"\n  {r.id}{f' ({r.source})' if r.source else ''}: {r.reason}" for r in rejects[:3]
    )
    advice = "\nFix the input, or raise --max-rejects to go on without them."
    return (
        f"{len(rejects):,} of the {total:,} proteins in {name} cannot be used:{examples}"
        f"{advice if len(rejects) < total else ''}"
    )
