"""Building and annealing a box."""
