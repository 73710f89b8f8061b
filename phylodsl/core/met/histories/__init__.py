"""What happened inside the tree, given the leaves: changes on edges and the states of ancestors."""
