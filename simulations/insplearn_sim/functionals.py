"""Refuses, before any work, a functional that PySCF cannot run as it is named."""

import warnings

from pyscf import dft, gto

from insplearn import InputError

__all__ = ["check_functional", "is_b97d"]

# Fitted together with a dispersion term that libxc leaves to the calling program.
_WITH_DISPERSION = (
    "GGA_XC_B97_D",
    "GGA_XC_B97_3C",
    "GGA_XC_OBLYP_D",
    "GGA_XC_OPBE_D",
    "GGA_XC_OPWLYP_D",
    "GGA_X_SSB_D",
    "GGA_X_REVSSB_D",
    "MGGA_XC_OTPSS_D",
    "HYB_GGA_XC_WB97X_D",
    "HYB_GGA_XC_WB97X_D3",
    "HYB_MGGA_X_CF22D",
)


def is_b97d(name: str) -> bool:
    """In any spelling: b97-d, B97D, gga_xc_b97_d."""
    return bool(dft.libxc.parse_xc(name) == dft.libxc.parse_xc("GGA_XC_B97_D"))


def check_functional(name: str, *, for_energies: bool) -> None:
    """A pairwise dispersion term changes energies and forces, but no orbital or density."""
    try:
        _, parts = dft.libxc.parse_xc(name or "no name")
    except (LookupError, ValueError, NotImplementedError) as error:
        raise InputError(f'PySCF knows no functional "{name}". Check its name.') from error
    advice = (
        'Use "b97-d" or "wb97x-v", whose dispersion is included.'
        if for_energies
        else "Dispersion changes no orbital, so name the functional without it."
    )
    try:
        # PySCF itself would ask for the term only after its SCF.
        with warnings.catch_warnings(action="ignore"):
            probe = gto.M(atom="C 0 0 0; C 0 0 3", verbose=0).KS(xc=name)
            has_term = bool(probe.get_dispersion())
    except (ImportError, RuntimeError, ValueError) as error:
        raise InputError(
            f'PySCF cannot add the dispersion term of "{name}" ({error}). {advice}'
        ) from error
    incomplete = {dft.libxc.XC_CODES.get(code) for code in _WITH_DISPERSION}
    needs_term = any(number in incomplete for number, _ in parts)
    if for_energies and needs_term and not has_term and not is_b97d(name):
        raise InputError(f'PySCF would run "{name}" without its dispersion term. {advice}')
