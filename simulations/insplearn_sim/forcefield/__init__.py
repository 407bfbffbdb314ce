"""GAFF, with charges, torsions and backbone geometry from quantum chemistry."""
