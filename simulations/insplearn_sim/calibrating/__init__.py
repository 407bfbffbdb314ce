"""Fits the fast level to the dft level."""
