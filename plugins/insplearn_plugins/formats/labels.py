"""What the labels of a file's axes mean."""

import re
from dataclasses import dataclass
from functools import lru_cache

from insplearn.data import Quantity, XUnit
from insplearn.registry import installed

__all__ = [
    "MICROMETRES",
    "UNSTATED",
    "XAxis",
    "YAxis",
    "is_optical",
    "is_x_label",
    "ordinate",
    "usual_modality",
    "x_axis",
    "y_axis",
]


@dataclass(frozen=True)
class XAxis:
    """A file's positions times `factor` are in `unit`."""

    unit: XUnit | None
    factor: float = 1.0


@dataclass(frozen=True)
class YAxis:
    """With `scale_unknown`, the values must show whether a ratio runs to 1 or to 100."""

    quantity: Quantity | None
    scale_unknown: bool = False


UNSTATED = XAxis(None)
MICROMETRES = XAxis("nm", 1000.0)


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{pattern})(?![a-z])")


# The first match counts, so explicit units come before names. "\ufffd" is an undecoded "µ" or "¹".
_X_LABELS = [
    (
        _words(r"raman[\s_-]*shifts?|rel\.? *(?:1/cm|cm\W{0,3}1)|shift.{0,3}(?:1/cm|cm)"),
        XAxis("raman-shift"),
    ),
    (_words(r"nm|nanomet(?:er|re)s?"), XAxis("nm")),
    (_words(r"[uµμ\ufffd]m|micromet(?:er|re)s?|microns?"), MICROMETRES),
    (_words(r"å|angstroms?|ångströms?"), XAxis("nm", 0.1)),
    (_words(r"mev"), XAxis("eV", 0.001)),
    (_words(r"ev|electron *volts?"), XAxis("eV")),
    (
        _words(r"1 */ *cm|cm[\s^{(_]*[-−–⁻]?[1¹\ufffd]|(?:per|inv)[\s_]*cm|wave[\s_]*numbers?"),
        XAxis("cm-1"),
    ),
]
_X_NAMES = _words(
    r"wave(?:[\s_]*lengths?)?|wl|wn|lambda|λ|wellenl.{1,2}nge|wellenzahl|x-axis|photon energy"
)
_LASER = re.compile("laser|excitation", re.IGNORECASE)
_USUAL_MODALITIES = {"nm": "uvvis", "eV": "uvvis", "cm-1": "ftir", "raman-shift": "raman"}
_NOT_OPTICAL = _words(r"hz|ppm|m/z|seconds|minutes|2 *theta|gauss|data points")

# These go first, since their labels often name absorbance or reflectance too.
_DERIVED: list[tuple[re.Pattern[str], Quantity]] = [
    (
        _words(
            r"deriv|derivatives?|ableitung|d\^?[1-4²]? ?(?:abs|%? ?[atri]|od) ?/ ?d\S*"
            r"|d[1-4²] ?abs|abs ?/ ?(?:nm|cm)\S*"
        ),
        "derivative",
    ),
    (_words(r"kubelka\w*|k[-/]m|k/s|f ?\(r.?\)|^km(?: units)?$"), "kubelka-munk"),
    (
        _words(
            r"coeff?(?:icient)?|epsilon|ε|molar[ _]?(?:abs|ext|ell)\w*|absorptivity|absorptance"
            r"|cross[ _-]section|interferogram|photoacoustic|refractive index|ellipticity|mdeg"
            r"|emissivity|m\W{0,3}1\W{0,3}cm\W{0,3}1|l ?/ ?\(?mol"
        ),
        "other",
    ),
]
_ABSORBANCE = _words(
    r"abs|absorb[ae]nc(?:e|ia|y)|absorbanz|absorption|extin[ck]tion|optical[\s_]density"
    r"|log(?:10)? *\(? *1 */ *[rt]|^(?:a|od|o\.d\.)$"
)
_RATIOS: list[tuple[re.Pattern[str], Quantity, Quantity]] = [
    (
        _words(r"transmi(?:ttance|ssion|tancia)|% *t|t *[(\[]? *%|^t$"),
        "transmittance",
        "transmittance-percent",
    ),
    (
        _words(r"reflect(?:ance|ion|ivity)|% *r|r *[(\[]? *%|^r$"),
        "reflectance",
        "reflectance-percent",
    ),
]
_INTENSITY = _words(
    r"intensit(?:y|ies|.{1,2}t|é)|intens|counts?|cnt|cts|cps|single[ _-]?(?:beam|channel)"
    r"|(?:ir)?radiance|^(?:int|sb|egy|energy)\.?$"
)
_EMISSION = _words(r"emission|fluorescence|(?:photo)?luminescence|^pl(?= *(?:$|[(\[]))")


@lru_cache(maxsize=1024)
def x_axis(label: str) -> XAxis:
    """The unit that a label states. "Wavelength" alone states none."""
    if described := installed().axis_headed(label):
        return XAxis(described.name)
    text = "" if _LASER.search(label) else label.lower()
    return next((axis for pattern, axis in _X_LABELS if pattern.search(text)), UNSTATED)


@lru_cache(maxsize=1024)
def is_x_label(label: str) -> bool:
    """Whether a heading names a spectral axis. "Film 50 nm" and "Abs (cm-1)" do not."""
    text = label.lower()
    if _X_NAMES.search(text) and not _LASER.search(text):
        return True
    has_number = re.search(r"\d[\s_]*(?:nm|[uµμ]m|m?ev|cm)", text)
    return x_axis(label) != UNSTATED and not has_number and y_axis(label).quantity is None


def usual_modality(axis: XAxis) -> str | None:
    """For a vendor whose instruments share a format, the one that works in this unit."""
    return _USUAL_MODALITIES.get(axis.unit or "")


def is_optical(x_label: str) -> bool:
    """False for the axes of NMR, mass spectra, diffraction, kinetics and interferograms,
    unless a plugin brings that axis.
    """
    return not _NOT_OPTICAL.search(x_label.lower()) or bool(installed().axis_headed(x_label))


def ordinate(label: str, data_type: str = "") -> YAxis:
    """The quantity in a vendor's header, where "D1" is a derivative and never a plate's well."""
    if re.fullmatch(r"d[1-4]", label.strip().lower()):
        return YAxis("derivative")
    of_type = y_axis(data_type)
    return of_type if of_type.quantity in ("derivative", "other") else y_axis(label)


@lru_cache(maxsize=1024)
def y_axis(label: str) -> YAxis:
    """The quantity that a label states. log(1/R) counts as absorbance."""
    text = label.lower().strip()
    for pattern, quantity in _DERIVED:
        if pattern.search(text):
            return YAxis(quantity)
    is_percent = "%" in text or "percent" in text or "pct" in text
    if _ABSORBANCE.search(text):
        return YAxis("other" if re.search(r"(?<![\d ]) *%", text) else "absorbance")
    for pattern, fraction, percent in _RATIOS:
        if pattern.search(text):
            return YAxis(percent) if is_percent else YAxis(fraction, "fraction" not in text)
    is_emission = _EMISSION.search(text) and x_axis(label) == UNSTATED  # Not "Emission (nm)".
    return YAxis("intensity" if is_emission or _INTENSITY.search(text) else None)
