"""Solvent screening by Hansen solubility parameters, all in MPa^½."""

import math
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from insplearn import Assumption, InputError
from insplearn.runtime import choose, listing
from insplearn.sheets import Table, parse_number, read_table

Parameters: TypeAlias = Sequence[float]

# Dispersion, polar and hydrogen-bonding terms, and a solute's radius, as Tables 3 and 4 of
# Mishra et al. (arXiv:2509.21330) give them.
SOLUTES = {"pBTTT-C14": (18.6, 3.2, 2.6, 3.5), "F4TCNQ": (16.5, 9.5, 4.4, 9.0)}
SOLVENTS: dict[str, Parameters] = {
    "acetone": (15.5, 10.4, 7.0),
    "acetonitrile": (15.3, 18.0, 6.1),
    "1-butanol": (16.0, 5.7, 15.8),
    "chlorobenzene": (19.0, 4.3, 2.0),
    "chloroform": (17.8, 3.1, 5.7),
    "o-dichlorobenzene": (19.2, 6.3, 3.3),
    "1,1,2,2-tetrachloroethane": (18.8, 5.1, 5.3),
    "tetrahydrofuran": (16.8, 5.7, 8.0),
    "1,2,4-trichlorobenzene": (20.2, 4.2, 3.2),
    "o-xylene": (17.8, 1.0, 3.1),
    "ethyl acetate": (15.8, 5.3, 7.2),
    "mesitylene": (18.0, 0.6, 0.6),
    "toluene": (18.0, 1.4, 2.0),
    "cyclohexane": (16.8, 0.0, 0.2),
    "n-butyl acetate": (15.8, 3.7, 6.3),
}
_SHORT_NAMES = {
    "pbttt": "pBTTT-C14",
    "cb": "chlorobenzene",
    "dcb": "o-dichlorobenzene",
    "tcb": "1,2,4-trichlorobenzene",
    "tol": "toluene",
    "thf": "tetrahydrofuran",
    "nba": "n-butyl acetate",
}
_TITLES = {
    "dD": r"(d|δ|delta)?d(?![a-z])|dispers",
    "dP": r"(d|δ|delta)?p(?![a-z])|polar(?![a-z])",
    "dH": r"(d|δ|delta)?h(?![a-z])|hydrogen|hbond",
}


def hansen_distance(a: Parameters, b: Parameters) -> float:
    """Ra = √(4 ΔδD² + ΔδP² + ΔδH²)."""
    return math.hypot(2 * (a[0] - b[0]), a[1] - b[1], a[2] - b[2])


def screen_solvents(
    solute: str | Parameters,
    solvents: str | os.PathLike[str] | Mapping[str, Parameters] | None = None,
    blends: Sequence[str | Mapping[str, float]] = (),
    *,
    worksheet: str | None = None,
    decimal: str | None = None,
    assumptions: list[Assumption] | None = None,
) -> list[dict[str, Any]]:
    """Solvents and blends by rising RED = Ra / R0. Below 1, the solute should dissolve.

    `solute` is a name, or δD, δP, δH and R0. `solvents`, a sheet or a mapping, are screened in
    place of the built-in ones. A blend, such as "CB=70,TOL=30", is by volume, and can use both.
    What is assumed in reading a sheet is added to `assumptions`.
    """
    *centre, radius = _solute(solute)
    if isinstance(solvents, str | os.PathLike):
        table = read_table(Path(solvents), worksheet=worksheet, decimal=decimal)
        solvents = _solvents_in(table)
        if assumptions is not None:
            assumptions += table.assumptions
    screened = {name: _checked(values, 3, name) for name, values in (solvents or SOLVENTS).items()}
    replaced = {name.casefold() for name in screened}
    known = {name: v for name, v in SOLVENTS.items() if name not in replaced} | screened
    screened |= dict(_blend(blend, known) for blend in blends)
    rows = []
    for name, values in screened.items():
        distance = hansen_distance(values, centre)
        row = {"solvent": name, **dict(zip(_TITLES, values, strict=True)), "distance": distance}
        rows.append(row | {"red": distance / radius, "soluble": distance < radius})
    return sorted(rows, key=lambda row: row["red"])


def _solute(solute: str | Parameters) -> Parameters:
    if isinstance(solute, str) and not re.match(r"[\s\d.,+-]+$", solute):
        return SOLUTES[_named(solute, SOLUTES, "built-in solute (or give dD,dP,dH,R0)")]
    numbers = (
        [parse_number(t.strip()) for t in solute.split(",")] if isinstance(solute, str) else solute
    )
    values = _checked(numbers, 4, "The solute")
    if values[3] == 0:
        raise InputError("The solute's radius R0 must be above 0.")
    return values


def _checked(values: Sequence[Any], count: int, what: str) -> Parameters:
    if len(values) != count or not all(v is not None and 0 <= v < 1000 for v in values):
        wanted = ",".join([*_TITLES, "R0"][:count])
        raise InputError(f"{what} needs {count} numbers from 0 to 1000: {wanted}, in MPa^½.")
    return [float(value) for value in values]


def _named(name: str, known: Mapping[str, Parameters], what: str) -> str:
    key = name.strip().casefold()
    is_known = key in map(str.casefold, known)
    return choose(name if is_known else _SHORT_NAMES.get(key, name), known, what)


def _blend(
    blend: str | Mapping[str, float], known: Mapping[str, Parameters]
) -> tuple[str, Parameters]:
    """Its name, and its parameters: the mean of its solvents', weighted by volume."""
    parts: list[tuple[str, Any]]
    if isinstance(blend, str):
        # Names hold commas too, so an amount ends at the first comma after its "=".
        pattern = r"([^=]+)=\s*([\d.]+)\s*%?\s*(?:[,;+]|$)"
        is_whole = re.fullmatch(f"(?:{pattern})+", blend)
        parts = [(n, parse_number(v)) for n, v in re.findall(pattern, blend)] if is_whole else []
    else:
        parts = list(blend.items())
    volumes = [volume for _, volume in parts]
    if not all(v is not None and 0 <= v < math.inf for v in volumes) or sum(volumes) == 0:
        raise InputError(f'The blend "{blend}" needs names and volumes, as in CB=70,TOL=30.')
    shares = [(_named(name, known, "solvent"), volume / sum(volumes)) for name, volume in parts]
    title = " + ".join(f"{100 * share:.4g}% {name}" for name, share in shares)
    return title, [sum(share * known[name][k] for name, share in shares) for k in range(3)]


def _solvents_in(table: Table) -> dict[str, Parameters]:
    path = table.cells.path
    titles = [re.sub(r"[\s_$\\-]|mpa.*", "", title.casefold()) for title in table.header]
    columns = []
    for name, pattern in _TITLES.items():
        matches = [k for k, title in enumerate(titles) if re.match(pattern, title)]
        if len(matches) != 1:
            raise InputError(
                f'{path} needs one column "{name}" (or δ{name[1]}), but has {listing(table.names)}.'
            )
        table.column(matches[0]).check()
        columns += matches
    others = [k for k in range(len(titles)) if k not in columns]
    if not others:
        raise InputError(f'{path} needs a column "solvent" with their names.')
    named = next((k for k in others if re.search("solvent|name", titles[k])), others[0])
    solvents: dict[str, Parameters] = {}
    cells = zip(table.row_numbers, table.texts(named), *map(table.values, columns), strict=True)
    for number, name, *values in cells:
        place = f"{path}, row {number}"
        if not name or name.casefold() in map(str.casefold, solvents):
            raise InputError(f"{place}: give this solvent a name of its own.")
        numbers = [None if isinstance(value, str) else value for value in values]
        solvents[name] = _checked(numbers, 3, f'{place}: "{name}"')
    return solvents
