"""Stress tests of any recipe, and the study of couplings from spectra that is built on them."""
