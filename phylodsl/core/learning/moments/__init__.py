"""All that the moment learners read: the frequencies of pairs and triples of taxa.

They come from a `sample` or are `exact` for a model, and `relations` links the taxa by them.
"""
