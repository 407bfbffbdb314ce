"""The preprocessing plugin."""
