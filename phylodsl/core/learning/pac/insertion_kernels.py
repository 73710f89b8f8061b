"""The inner loops of the insertion (Section 2.4.2 of the thesis). Each leaf takes linear time.

`a` holds the absolute covariances or correlations. Leaves are numbered as its rows, and the step
that places `order[step]` may add the inner node `len(a) + step`. An edge is known by its lower end.
"""

import math

from phylodsl.core.arrays import Floats, Ints
from phylodsl.core.kernels import inner, kernel

# The rows of `nodes`, which has a column for each node.
PARENT = 0
BELOW, ABOVE = 1, 2  # A strongly related pair of leaves, one on either side of the edge.
DOWNWARDS = 3  # A list of the inner nodes, parents first.
PATH = 4  # A list of the nodes on the surveyed path.
BRANCH = 5  # The branch off that path in which the node lies, or ON_PATH.
ON_PATH = -1

# The rows of `ratios`. The ratio of a leaf z is a(z, start) / a(z, end), for the ends of a path.
TO_START, TO_END = 0, 1  # Sums over a branch's testers.
LOWEST, HIGHEST = 2, 3  # Over the branches of a node on the path.
FOOT, HEAD = (
    4,
    5,
)  # The least at the edge's lower end and the most at its upper, from BELOW to ABOVE.


@kernel
def link_leaves(a: Floats, order: Ints, partners: Ints, links: Floats) -> None:
    """Prim's algorithm from `order[0]`: each next leaf has the strongest link to an earlier one."""
    for step in range(1, len(order)):
        latest, best = order[step - 1], step
        for i in range(step, len(order)):
            if a[latest, order[i]] > links[i]:
                links[i], partners[i] = a[latest, order[i]], latest
            if links[i] > links[best]:
                best = i
        order[step], order[best] = order[best], order[step]
        partners[step], partners[best] = partners[best], partners[step]
        links[step], links[best] = links[best], links[step]


@inner
def _far_end(a: Floats, order: Ints, step: int, y: int, least: float, noise: float) -> int:
    """Step 2: the leaf x for which the new leaf branches off the path from y to x."""
    leaf, x, best = order[step], order[0] if order[0] != y else order[1], 0.0
    for i in range(step):
        z = order[i]
        near, far = a[leaf, z], a[y, z]
        if near * near > best * far * (near + noise) and near >= least and far >= least and z != y:
            score = near / far * math.exp(-noise * math.sqrt(1 / (near * near) + 1 / (far * far)))
            if score > best:
                x, best = z, score
    return int(x)


@inner
def _mark_path(nodes: Ints, start: int, end: int) -> tuple[int, int]:
    """List and mark the path between two leaves. Returns its last index and its highest node."""
    node = start
    while node >= 0:
        nodes[BRANCH, node] = ON_PATH
        node = nodes[PARENT, node]
    top, last = end, 0
    while nodes[BRANCH, top] != ON_PATH:
        nodes[BRANCH, top] = ON_PATH
        top, last = nodes[PARENT, top], last + 1
    node, index = start, 0
    while node != top:
        nodes[PATH, index] = node
        node, index = nodes[PARENT, node], index + 1
    node = end
    for i in range(last + 1):
        nodes[PATH, index + last - i] = node
        node = nodes[PARENT, node]
    while node >= 0:
        nodes[BRANCH, node] = top  # All that is not below the top is one branch, named after it.
        node = nodes[PARENT, node]
    return index + last, top


@inner
def _survey(
    a: Floats, order: Ints, placed: int, nodes: Ints, ratios: Floats, start: int, end: int,
    least: float,
) -> int:  # fmt: skip
    """Find where the branches meet the path, as ratios. Returns the path's last index.

    A branch pools its testers, weighted steeply towards the strongest. They all meet the path at
    one true node, so the pooled ratio is within the error of the single ones.
    """
    last, top = _mark_path(nodes, start, end)
    for i in range(1, placed - 2):
        node = nodes[DOWNWARDS, i]
        if nodes[BRANCH, node] != ON_PATH:
            above = nodes[BRANCH, nodes[PARENT, node]]
            nodes[BRANCH, node] = node if above == ON_PATH else above
    for i in range(placed):
        z = order[i]
        strength = min(a[start, z], a[end, z])
        if strength >= least and z != start and z != end:
            above = nodes[BRANCH, nodes[PARENT, z]]
            branch = z if above == ON_PATH else above
            weight = (strength * strength) * (strength * strength)
            ratios[TO_START, branch] += weight * a[start, z]
            ratios[TO_END, branch] += weight * a[end, z]
    for i in range(last + 1):
        node = nodes[PATH, i]
        nodes[BRANCH, node], ratios[LOWEST, node], ratios[HIGHEST, node] = 0, math.inf, 0.0
    for branch in range(len(a) + placed):
        if ratios[TO_END, branch] > 0:
            node = top if branch == top else nodes[PARENT, branch]
            ratio = ratios[TO_START, branch] / ratios[TO_END, branch]
            ratios[LOWEST, node] = min(ratios[LOWEST, node], ratio)
            ratios[HIGHEST, node] = max(ratios[HIGHEST, node], ratio)
            ratios[TO_START, branch] = ratios[TO_END, branch] = 0.0
    return last


@inner
def _subdivide(a: Floats, nodes: Ints, step: int, leaf: int, y: int, near: int, far: int) -> int:
    """Put this step's node between `near`, on y's side, and `far`. Returns the lower of them."""
    node = len(a) + step
    lower = near if nodes[PARENT, near] == far else far
    nodes[PARENT, node], nodes[PARENT, lower] = nodes[PARENT, lower], node
    nodes[BELOW, node], nodes[ABOVE, node] = nodes[BELOW, lower], nodes[ABOVE, lower]
    if a[leaf, y] > a[nodes[BELOW, node], nodes[ABOVE, node]]:
        if lower == near:
            nodes[BELOW, lower], nodes[ABOVE, lower] = y, leaf
        else:
            nodes[BELOW, node], nodes[ABOVE, node] = leaf, y
    index = step - 2
    while nodes[DOWNWARDS, index - 1] != nodes[PARENT, node]:
        nodes[DOWNWARDS, index] = nodes[DOWNWARDS, index - 1]
        index -= 1
    nodes[DOWNWARDS, index] = node
    return lower


@inner
def _contract(
    a: Floats, nodes: Ints, ratios: Floats, step: int, leaf: int, least: float, short: float
) -> None:
    """Step 3b: collapse the edges at the leaf's parent whose squared weight reaches `short`.

    An old edge keeps its estimate, which only the new leaf can have changed.
    """
    first, edge = len(a) + 3, len(a) + 3
    while edge <= len(a) + step:
        home, x, y = nodes[PARENT, leaf], nodes[BELOW, edge], nodes[ABOVE, edge]
        if x >= 0 and (edge == home or nodes[PARENT, edge] == home):
            if min(a[leaf, x], a[leaf, y]) >= least and leaf != x and leaf != y:
                if edge == home:
                    ratios[FOOT, edge] = min(ratios[FOOT, edge], a[leaf, x] / a[leaf, y])
                else:
                    ratios[HEAD, edge] = max(ratios[HEAD, edge], a[leaf, x] / a[leaf, y])
            if ratios[HEAD, edge] >= short * ratios[FOOT, edge]:
                for node in range(len(a) + step + 1):
                    if nodes[PARENT, node] == edge:
                        nodes[PARENT, node] = nodes[PARENT, edge]
                nodes[BELOW, edge], edge = -1, first - 1
        edge += 1


@kernel
def insert_leaves(
    a: Floats, order: Ints, partners: Ints, nodes: Ints, ratios: Floats, first: int, stop: int,
    c: float, d: float, noise: float,
) -> None:  # fmt: skip
    """Place the leaves `order[first:stop]`. An inner node that is left childless is not in use."""
    t2, t3 = (31 * c / 32) ** 2.0, (15 * c / 16) ** 3.0
    margin, short = (1 - 3 * d / 4) ** 2.0, (1 - 15 * d / 16) ** 2.0
    for step in range(first, stop):
        leaf, y, new = order[step], partners[step], len(a) + step
        x = _far_end(a, order, step, y, t2, noise)
        last = _survey(a, order, step, nodes, ratios, y, x, t3)
        # Step 3a: ratios fall along the path, and the leaf belongs where its own is reached.
        own, index, home = a[leaf, y] / a[leaf, x], 1, new
        while index < last:
            node = nodes[PATH, index]
            if 0 < ratios[HIGHEST, node] <= margin * own:
                break
            if margin * ratios[LOWEST, node] < own:
                home = node
                break
            index += 1
        nodes[PARENT, leaf], nodes[BELOW, leaf], nodes[ABOVE, leaf] = home, leaf, y
        if home == new:
            lower = _subdivide(a, nodes, step, leaf, y, nodes[PATH, index - 1], nodes[PATH, index])
            for edge in (lower, new):
                if d > 0 and edge >= len(a):
                    below, above = nodes[BELOW, edge], nodes[ABOVE, edge]
                    _survey(a, order, step + 1, nodes, ratios, below, above, t2)
                    ratios[FOOT, edge] = ratios[LOWEST, edge]
                    ratios[HEAD, edge] = ratios[HIGHEST, nodes[PARENT, edge]]
        else:
            nodes[PARENT, new], nodes[DOWNWARDS, step - 2] = home, new
        if d > 0:
            _contract(a, nodes, ratios, step, leaf, t2, short)
