"""The parameters of one topology.

`transitions` is the expectation step and `process` the maximisation step. `fitting` iterates them,
with `acceleration`.
"""
