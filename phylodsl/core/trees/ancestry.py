"""Climbing a list of parents, in which they precede their children. `check` uses it: no numpy."""

from collections.abc import Sequence


def path_up(parents: Sequence[int], node: int, top: int = 0) -> list[int]:
    """The node and its ancestors, as far as `top`."""
    path = [node]
    while node != top:
        path.append(node := parents[node])
    return path


def common_ancestor(parents: Sequence[int], nodes: Sequence[int]) -> int:
    """The most recent one, which may be among the nodes. No edge is climbed twice."""
    top = nodes[0]
    climbed = {top}
    for node in nodes:
        while node not in climbed:
            if node > top:
                climbed.add(node)
                node = parents[node]
            else:
                climbed.add(top := parents[top])
    return top
