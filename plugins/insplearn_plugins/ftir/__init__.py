"""The ftir plugin."""
