"""The default learner: penalised maximum likelihood, by EM and subtree moves.

- `tree/` has the topology under search, and its moves.
- `machine/` computes likelihoods and their derivatives, for a tree or for a move.
- `em/` turns those into parameters, and iterates.
- `judging` weighs moves, and `search` makes them.
- `stages` orders the work on a `problem`, from its `starts` to its `rates`.
- `learner` and `comparison` give the results.
"""
