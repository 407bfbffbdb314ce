"""Simulated training sets: boxes, dimers, quantum chemistry and jobs."""
