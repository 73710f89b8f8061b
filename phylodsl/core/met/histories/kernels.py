"""The chance of each node's state and of each edge's changes, given the leaves."""

import math

from phylodsl.core.arrays import Codes, Floats, Nodes
from phylodsl.core.kernels import fast_kernel
from phylodsl.core.met.likelihood_kernels import look_up, multiply


@fast_kernel
def gather(
    parents: Nodes,
    stashes: Nodes,
    rows: Nodes,
    matrices: Floats,
    permitted: Floats,
    codes: Codes,
    below: Floats,
    logs: Floats,
    sent: Floats,
) -> None:
    """Make `below[node, state, site]` proportional to the chance of the leaves below, given that.

    A node with a row of `logs`, `stashes[node]`, keeps there what has sunk too low for a product.
    """
    count, sites = sent.shape
    for node in range(len(parents)):
        if rows[node] >= 0:
            look_up(permitted, codes[rows[node]], below[node])
        else:
            for state in range(count):
                for s in range(sites):
                    below[node, state, s] = 1.0
    for node in range(len(parents) - 1, -1, -1):
        own, parent = stashes[node], parents[node]
        for s in range(sites if own >= 0 else 0):
            top = -1e300
            for state in range(count):
                logs[own, state, s] += math.log(below[node, state, s])
                top = max(top, logs[own, state, s])
            for state in range(count):
                below[node, state, s] = math.exp(logs[own, state, s] - top)
        if rows[node] < 0:
            for s in range(sites):
                sent[0, s] = 1e-300 + below[node, 0, s]
            for state in range(1, count):
                for s in range(sites):
                    sent[0, s] += below[node, state, s]
            for state in range(count):
                for s in range(sites):
                    below[node, state, s] /= sent[0, s]
        if node:
            multiply(matrices[node], below[node], sent, sites)
            for state in range(count):
                for s in range(sites):
                    below[parent, state, s] *= sent[state, s]
                for s in range(sites if stashes[parent] >= 0 else 0):
                    if below[parent, state, s] < 1e-150:
                        logs[stashes[parent], state, s] += math.log(below[parent, state, s])
                        below[parent, state, s] = 1.0


@fast_kernel
def scatter(
    parents: Nodes,
    matrices: Floats,
    arrivals: Floats,
    present: int,
    share: Floats,
    weights: Floats,
    below: Floats,
    work: Floats,
    by_edge: Floats,
    by_site: Floats,
    by_both: Floats,
) -> None:
    """Turn `below` into each state's chance given all the leaves, times the class's `share`.

    `arrivals` are the matrices transposed, without their diagonals. The chances that an edge enters
    the `present` state, leaves it, and changes at all are added to `by_edge[:, node]` with the
    sites' weights, to `by_site`, and to `by_both[node]` unless that is empty.
    """
    count, sites = below.shape[1], below.shape[2]
    ratio, inflow, events = work[0, :count], work[1, :count], work[2]
    for node in range(len(parents)):
        parent = parents[node]
        multiply(matrices[node], below[node], ratio, sites)
        for state in range(count):
            if node:
                for s in range(sites):
                    ratio[state, s] = below[parent, state, s] / (ratio[state, s] + 1e-305)
            else:
                for s in range(sites):
                    ratio[state, s] = share[s] / count / (ratio[state, s] + 1e-305)
        multiply(arrivals[node], ratio, inflow, sites)
        for s in range(sites):
            events[0, s] = inflow[present, s] * below[node, present, s]
            events[1, s] = events[2, s] = 0.0
        for state in range(count):
            leaving, staying = arrivals[node, state, present], matrices[node, state, state]
            for s in range(sites):
                own = below[node, state, s]
                events[1, s] += leaving * ratio[present, s] * own
                events[2, s] += inflow[state, s] * own
                below[node, state, s] = (inflow[state, s] + staying * ratio[state, s]) * own
        for kind in range(3 if node else 0):
            total = 0.0
            for s in range(sites):
                total += weights[s] * events[kind, s]
                by_site[kind, s] += events[kind, s]
            by_edge[kind, node] += total
            for s in range(sites if len(by_both) else 0):
                by_both[node, kind, s] += events[kind, s]
