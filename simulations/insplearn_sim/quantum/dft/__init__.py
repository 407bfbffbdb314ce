"""The reference and dft levels."""
