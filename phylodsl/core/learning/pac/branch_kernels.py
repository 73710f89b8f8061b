"""The loops of `Branches`. Direction 2v leads down to node v, and 2v + 1 up from it."""

from phylodsl.core.arrays import Bools, Floats, Ints
from phylodsl.core.kernels import inner, kernel


@inner
def _unclaimed(skip: Ints, node: int) -> int:
    while skip[node] != node:
        skip[node] = skip[skip[node]]
        node = skip[node]
    return node


@kernel
def cross_edges(
    parents: Ints, leaves: Ints, ranked: Ints, order: Ints, partners: Ints, links: Floats,
    skip: Ints, nearest: Ints, across: Floats,
) -> None:  # fmt: skip
    """Give each edge the strongest link across it: its strength, and its end in each direction.

    The links come `ranked` from the strongest down, and each claims what is left of its path.
    """
    for link in ranked:
        x, y = order[link], partners[link]
        u, v = _unclaimed(skip, leaves[x]), _unclaimed(skip, leaves[y])
        while u != v:
            if u < v:
                u, v, x, y = v, u, y, x
            nearest[2 * u], nearest[2 * u + 1], across[u] = x, y, links[link]
            skip[u] = parents[u]
            u = _unclaimed(skip, u)


@inner
def _find_origins(parents: Ints, cut: Bools, work: Ints, origins: Ints) -> None:
    """No triple meets at a node with two branches, so it shares its state with a neighbour."""
    children, home = work[0], work[1]
    for node in range(len(parents)):
        home[node] = node
        if not cut[node]:
            children[parents[node]] += 1
    for node in range(len(parents)):
        if not cut[node]:
            above = home[parents[node]]
            if children[node] == 1:
                home[node] = above
            elif children[node] and cut[above] and children[above] == 2:
                home[node] = above
                children[above] += 1
            else:
                origins[2 * node], origins[2 * node + 1] = above, node


@kernel
def rank_directions(
    parents: Ints, rows: Ints, cut: Bools, across: Floats, work: Ints, origins: Ints,
    counts: Ints, strongest: Ints, others: Ints, onward: Ints,
) -> None:  # fmt: skip
    """Fill in the last five arrays, which `Branches` explains."""
    _find_origins(parents, cut, work, origins)
    for direction in range(len(origins)):
        node = origins[direction]
        if node >= 0:
            place = min(counts[node], 3)
            counts[node] += 1
            while place and across[direction // 2] > across[strongest[node, place - 1] // 2]:
                strongest[node, place] = strongest[node, place - 1]
                place -= 1
            strongest[node, place] = direction
    for direction in range(len(origins)):
        node, place = origins[direction], 0
        for i in range(2 if node >= 0 else 0):
            place += strongest[node, place] == direction
            others[direction, i] = strongest[node, place]
            onward[direction ^ 1, i] = direction ^ 1 if rows[node] >= 0 else others[direction, i]
            place += 1


@kernel
def pool_leaves(
    strengths: Floats, nearest: Ints, onward: Ints, directions: Ints, leaves: Ints, weights: Floats
) -> None:
    """Weights rise steeply with a leaf's strength across the edge, and a repeat shares its own."""
    size = leaves.shape[1]
    for row in range(len(directions)):
        for i in range(size):
            direction, turn = directions[row], size // 2
            while turn:
                direction, turn = onward[direction, i // turn % 2], turn // 2
            leaves[row, i] = nearest[direction]
        total = 0.0
        for i in range(size):
            strength, repeats = strengths[leaves[row, i], nearest[directions[row] ^ 1]], 0
            for j in range(size):
                repeats += leaves[row, j] == leaves[row, i]
            weights[row, i] = (strength * strength) * (strength * strength) / repeats
            total += weights[row, i]
        for i in range(size):
            weights[row, i] /= total


@kernel
def weigh_groupings(strengths: Floats, leaves: Ints, weights: Floats, products: Floats) -> None:
    """For each four pools, multiply the strengths of the pairs in 01|23, 02|13 and 03|12."""
    for edge in range(len(products)):
        for one in range(4):
            for other in range(one):
                first, second, pooled = 4 * edge + one, 4 * edge + other, 0.0
                for i in range(leaves.shape[1]):
                    for j in range(leaves.shape[1]):
                        strength = strengths[leaves[first, i], leaves[second, j]]
                        pooled += weights[first, i] * weights[second, j] * strength
                products[edge, (one ^ other) - 1] *= pooled
