"""Templates: the shipped ones, filling their slots, and placing one inside a graph."""
