"""The built-in plugins. Each folder has its own entry point and uses only public names."""
