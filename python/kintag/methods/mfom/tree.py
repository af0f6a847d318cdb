"""A yes-or-no decision tree as plain arrays, so that using one needs no scikit-learn."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kintag.arrays import Doubles, Flags, Floats, Integers


@dataclass(frozen=True, eq=False)
class DecisionTree:
    """Nodes by number, the root first.

    Attributes:
        columns: The column that each node tests.
        cuts: A value above this goes to the second child.
        children: Of shape (nodes, 2). A leaf is its own child.
        shares: The share of each node's training rows whose answer was yes.
        depth: The most tests on the way to a leaf.
    """

    columns: Integers
    cuts: Doubles
    children: Integers
    shares: Doubles
    depth: int

    @classmethod
    def fit(cls, rows: Floats, answers: Flags) -> Self:
        """Grow by information gain on `rows` (rows, columns), and prune."""
        from sklearn.tree import DecisionTreeClassifier

        # scikit-learn takes values closer than 1e-7 for equal, whatever their scale.
        scales = np.abs(rows).max(axis=0).astype(np.float64).clip(1e-30)
        # Pruning keeps a split only if it saves more bits than it takes to say where it is.
        bits_per_row = np.log2(rows.size) / len(rows)
        grower = DecisionTreeClassifier(criterion="entropy", ccp_alpha=bits_per_row, random_state=0)
        tree = grower.fit(rows / scales, answers).tree_
        children = np.column_stack([tree.children_left, tree.children_right]).astype(np.int64)
        columns = tree.feature.clip(0).astype(np.int64)
        yes = tree.value[:, 0] @ grower.classes_ * tree.n_node_samples
        return cls(
            columns,
            tree.threshold * scales[columns],
            np.where(children < 0, np.arange(len(children))[:, None], children),
            (yes + 0.5) / (tree.n_node_samples + 1),
            int(tree.max_depth),
        )

    def rates(self, rows: Floats) -> Doubles:
        """For each of `rows` (rows, columns), the share of yes in the leaf that it reaches."""
        nodes = np.zeros(len(rows), np.int64)
        every_row = np.arange(len(rows))
        for _ in range(self.depth):
            above = rows[every_row, self.columns[nodes]] > self.cuts[nodes]
            nodes = self.children[nodes, above.astype(np.int64)]
        return self.shares[nodes]
