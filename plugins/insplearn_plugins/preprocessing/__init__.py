"""Preprocessing steps for every modality. Their widths and ranges are in units of x."""

from insplearn import Component, Preprocessor, hookimpl

_STEPS = [
    ("crop", "axes:Crop", "Keep a range of x"),
    ("resample", "axes:Resample", "Put spectra on one even axis, in any unit"),
    ("raman-shift", "axes:RamanShift", "Turn wavelength into Raman shift, given the laser"),
    ("smooth", "smoothing:Smooth", "Savitzky-Golay smoothing"),
    ("derivative", "smoothing:Derivative", "Savitzky-Golay derivative"),
    ("min-max", "normalising:MinMax", "Scale each spectrum to run from 0 to 1"),
    ("snv", "normalising:SNV", "Standard normal variate"),
    ("area-normalise", "normalising:AreaNormalise", "Scale each spectrum to unit area"),
    ("band-normalise", "normalising:BandNormalise", "Scale by the height or area of one band"),
    ("msc", "normalising:MSC", "Multiplicative scatter correction"),
    ("emsc", "normalising:EMSC", "Extended multiplicative signal correction"),
    ("baseline", "baseline:Baseline", "Subtract a baseline, by a method of pybaselines"),
    ("cosmic-rays", "artefacts:RemoveCosmicRays", "Remove cosmic-ray spikes"),
    ("detector-seams", "artefacts:CorrectSeams", "Close the steps where detectors change"),
]


@hookimpl
def insplearn_featurizers() -> list[Component]:
    return [Preprocessor(name, f"{__name__}.{target}", summary) for name, target, summary in _STEPS]
