"""The raman plugin."""
