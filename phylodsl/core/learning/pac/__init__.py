"""The thesis's learner, whose steps `learner` puts together, and the `bounds` proven of it.

`insertion` finds the tree, `refinement` tests its edges again, and `parameters` labels them by
solving `triples`. The last two steps look for the leaves near an edge in `branches`.
"""
