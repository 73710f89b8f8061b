"""Likelihoods and their derivatives, from one small machine that knows no tree.

`patterns` lays the columns out in blocks, and `programs` spells a computation as `operations`. The
`interpreter` carries them out on a block, and `running` shares the blocks among threads.
"""
