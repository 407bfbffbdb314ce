"""The uvvis plugin."""
