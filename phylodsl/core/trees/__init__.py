"""Making, rooting and comparing trees. The `Tree` itself is in `core.tree`."""
