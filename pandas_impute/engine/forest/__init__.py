"""Forests of extremely randomised trees.

`Bins.of(matrix)` is a chain's view. `grow` learns a `Target` and answers for the asked rows:
each tree with its leaf's mean or, given `donors`, with the label of one row in the leaf.
"""

from pandas_impute.engine.forest.bins import Bins
from pandas_impute.engine.forest.growing import Grown, Shape, Target, grow, predict

__all__ = ["Bins", "Grown", "Shape", "Target", "grow", "predict"]
