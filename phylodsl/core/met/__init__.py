"""Markov evolutionary trees. `model` defines them.

- Making and changing one: `building`, `transformations`, `smoothing` and `weights`.
- Meeting data: `matching` pairs up taxa and states, and `unobserved` sets columns aside.
- Passes over the tree, in the order of `traversal`: `sampling` goes down and `likelihood` up.
- Built on those: `histories/` infers ancestors and changes, and `distances/` compares two models.
"""
