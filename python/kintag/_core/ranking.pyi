from kintag.arrays import Bytes, Doubles
from kintag.metrics.ranking import RankedLists

__all__ = ["average_precision", "label_ranking"]

def average_precision(lists: RankedLists, weights: Bytes, threads: int) -> Doubles: ...
def label_ranking(lists: RankedLists, threads: int) -> dict[str, Doubles]: ...
