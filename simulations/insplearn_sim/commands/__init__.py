"""The simulation's commands."""
