"""Electronic couplings and absorption spectra of dimers, at three levels of theory."""
