"""The machine's instruction set.

An operation is a row (kind, target, edge, a, b, c, d). It acts on a block of sites at once, and
on messages held in numbered slots. Slots a and b multiply to the message above the edge, and c and
d to the message below it; a negative c stands for the leaf ~c. Messages are normalised, and the
product of what was divided out is the running scale.

The last four kinds close a tree or a region at a node, where the messages in `target`, c and d
meet. They have the number of their score in place of an edge.
"""

RISE = 0  # Send the message below the edge up it, into slot `target`.
FALL = 1  # Send the message above the edge down it, into slot `target`.
COUNT = 2  # Add the last score's derivatives by the edge's matrix. `target` has what rose from it.
INVERT = 3  # Close a region of the tree, so that the next score is relative to it.
SCORE = 4  # Close the rearranged region, and score the gain in log-likelihood.
SHARE = 5  # As SCORE, and share each site's weight among the classes, for COUNT.
TOTAL = 6  # As SHARE, for the whole tree and its log-likelihood.
