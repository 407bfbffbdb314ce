"""The fast level: GFN2-xTB orbitals, corrected and expanded to resemble those of the dft level."""
