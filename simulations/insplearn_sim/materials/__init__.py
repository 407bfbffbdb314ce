"""A material as data, its chains, and how many of them a box holds."""
