"""One synthetic data set, saved in many untidy ways at once: the clean result, or a refusal."""

import csv
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings, strategies as st
from openpyxl import Workbook

import insplearn
from insplearn import InputError

X = np.arange(400, 701, 10.0)
BAND = np.exp(-(((X - 520) / 40) ** 2))
_rng = np.random.default_rng(0)
AMOUNTS = _rng.permutation(np.linspace(0.2, 1, 16))
MINUTES = _rng.choice([15, 30, 60, 90, 120], 16)
ABSORBANCES = 0.05 + AMOUNTS[:, None] * BAND + _rng.normal(0, 0.002, (16, len(X)))
# The known answer. It passes 1,000, so that it can be written with a thousands separator.
TARGETS = np.round(1500 * AMOUNTS + 2 * MINUTES)
NEW = {"amount": 0.5, "time": "1.5 h", "target": 930}
RECIPE = {
    "steps": [{"featurizer": "auc", "n_bins": 2, "min_max": False}],
    "model": {"name": "ridge", "alpha": 1e-3},
}


@dataclass
class Habits:
    layout: str = "files"
    notation: tuple[str, str] = (",", ".")
    thousands: bool = False
    encoding: str = "utf-8"
    workbook: bool = False
    title: bool = False
    empty_rows: bool = False
    summary: str = ""
    times: str = "plain"
    name: str = "S{:d}"
    scans: tuple[str, ...] = ("",)
    quantity: str = "Absorbance"
    one_in_percent: bool = False
    descending: bool = False
    third_column: str | None = None
    fault: str = ""
    clutter: str = ""


habits = st.builds(
    Habits,
    layout=st.sampled_from(["files", "files", "file column", "batches", "wide"]),
    notation=st.sampled_from([(",", "."), (";", ","), ("\t", "."), ("\t", ",")]),
    thousands=st.booleans(),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    workbook=st.booleans(),
    title=st.booleans(),
    empty_rows=st.booleans(),
    summary=st.sampled_from(["", "Mean", "SD", "max"]),
    times=st.sampled_from(["plain", "minutes", "mixed", "row of units"]),
    name=st.sampled_from(["S{:d}", "s_{:02d}", "S-{:03d}"]),
    scans=st.sampled_from([("",), ("_1", "_2"), ("a", "b", "c"), ("", " (2)"), ("_0h", "_1h")]),
    quantity=st.sampled_from(["Absorbance", "Value", "%T", "Transmittance"]),
    one_in_percent=st.booleans(),
    descending=st.booleans(),
    third_column=st.sampled_from([None, None, None, "SD", "Baseline", ""]),
    fault=st.sampled_from(["", "cut", "zero-filled", "zero"]),
    clutter=st.sampled_from(["", "", "results", "unrelated", "child", "old batch"]),
)


def write(path, rows, how):
    separator, mark = how.notation
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding=how.encoding, newline="") as stream:
        csv.writer(stream, delimiter=separator).writerows(
            [f"{c:.7g}".replace(".", mark) if isinstance(c, float) else c for c in r] for r in rows
        )


def write_scan(path, absorbance, how, quantity, x=X):
    y = 100 * 10**-absorbance if quantity in ("%T", "Transmittance") else absorbance
    columns = [x, np.where(absorbance == 0, 0, y)]
    header = ["Wavelength (nm)", quantity]
    if how.third_column is not None:
        columns.append(0.01 + 0.001 * np.sin(x))
        header.append(how.third_column)
    rows = np.column_stack(columns)[:: -1 if how.descending else 1].tolist()
    write(path, [header, *rows], how)


def faulty(how):
    kept = np.less(X, 480) if how.fault != "zero" else np.zeros(len(X), bool)
    return (X[kept], ABSORBANCES[0][kept]) if how.fault == "cut" else (X, ABSORBANCES[0] * kept)


def time_cell(minutes, how):
    if how.times == "mixed" and minutes % 60 == 0:
        return f"{minutes // 60} h"
    return f"{minutes} min" if how.times in ("minutes", "mixed") else int(minutes)


def target_cell(value, how):
    if not how.thousands or how.workbook:
        return int(value)
    return f"{value:,.0f}".replace(",", "." if how.notation[1] == "," else ",")


def save(folder, how):
    """Write the data set, and give the sheet's path."""
    header = ["sample", "time (min)" if how.times == "plain" else "time", "y"]
    header += {"file column": ["file"], "batches": ["batch"], "wide": [*X]}.get(how.layout, [])
    rows = []
    for i in range(16 + bool(how.fault)):
        x, absorbance = faulty(how) if i == 16 else (X, ABSORBANCES[i])
        number, batch = (i % 9, f"batch{i // 9 + 1}") if how.layout == "batches" else (i, "scans")
        row = [f"S{number + 1}", time_cell(MINUTES[i % 16], how), target_cell(TARGETS[i % 16], how)]
        stem = f"{batch}/{how.name.format(number + 1)}"
        if how.layout == "wide":
            rows.append(row + absorbance.tolist() + [""] * (len(X) - len(x)))
            continue
        scans = ("",) if how.layout == "file column" else how.scans
        for k, scan in enumerate(scans):
            # The scans' mean is the clean spectrum.
            scatter = (k - (len(scans) - 1) / 2) * np.random.default_rng(i).normal(0, 0.002, len(x))
            quantity = "%T" if how.one_in_percent and i == 3 else how.quantity
            values = absorbance + scatter * (absorbance != 0)
            write_scan(folder / f"{stem}{scan}.csv", values, how, quantity, x)
        rows.append(row + {"file column": [f"{stem}.csv"], "batches": [batch]}.get(how.layout, []))
    add_clutter(folder, how)
    if how.summary:
        measure = {"Mean": np.mean, "SD": lambda v: np.std(v, ddof=1), "max": np.max}[how.summary]
        picked = np.arange(len(rows)) % 16
        rows.append([how.summary, "", round(float(measure(TARGETS[picked])), 2)])
    if how.times == "row of units":
        rows.insert(0, ["", "min", "S/cm"])
    if how.empty_rows:
        rows[5:5] = [[], []]
    rows = [["Films of spring"], []] * how.title + [header, *rows]
    if not how.workbook:
        write(folder / "sheet.csv", rows, how)
        return folder / "sheet.csv"
    book = Workbook()
    for row in rows:
        book.active.append(row)
    book.save(folder / "sheet.xlsx")
    return folder / "sheet.xlsx"


def add_clutter(folder, how):
    if how.clutter == "results":
        header = ["sample", "target", "predicted", "lower", "upper", "in_domain", "reason"]
        write(
            folder / "S1_out.csv",
            [header, *([f"S{i}", "y", i, i, i, True, ""] for i in range(9))],
            how,
        )
    own, old = ("batch1", "batch0") if how.layout == "batches" else ("scans", "scans 2025-03-01")
    stems = {
        "unrelated": ["lamp test"],
        "child": [f"{own}/{how.name.format(2)}-7"],
        "old batch": [f"{old}/{how.name.format(i + 1)}" for i in range(16)],
    }
    for i, stem in enumerate(stems.get(how.clutter, [])):
        write_scan(folder / f"{stem}.csv", ABSORBANCES[(i + 7) % 16], how, how.quantity)


def outcome(how):
    """The held-out predictions and that of a new sample, or `None` for a refusal."""
    new = insplearn.Spectrum(X, 0.05 + NEW["amount"] * BAND, "nm", "absorbance")
    with tempfile.TemporaryDirectory() as folder:
        try:
            data = insplearn.load(save(Path(folder), how), x_unit="nm")
            time = next(name for name in data.columns if name.startswith("time"))
            result = insplearn.fit(data, "y", conditions=[time], recipe=RECIPE, baselines=False)
            later = insplearn.Dataset({"spectrum": [new], "time": [NEW["time"]]})
            return result, result.model.predict(later)["predicted"].item()
        except InputError as error:
            assert "--" in str(error), f"This refusal names no option: {error}"
            return None


@settings(max_examples=80, suppress_health_check=list(HealthCheck))
@given(habits)
def test_an_untidy_copy_gives_the_clean_result_or_a_refusal(how):
    if (found := outcome(how)) is None:
        return
    result, predicted = found
    table = result.predictions
    # Another sample's scan can cost its namesake a row, which the result then names.
    lost = sum(each.kind == "mismatched" for each in result.assumptions) if len(table) < 16 else 0
    assert len(table) == 16 - lost * (how.clutter == "child")
    assert set(table["measured"]) <= set(TARGETS)
    np.testing.assert_allclose(table["predicted"], table["measured"], atol=15)
    assert predicted == pytest.approx(NEW["target"], abs=5)


@settings(max_examples=30, suppress_health_check=list(HealthCheck))
@given(habits)
def test_habits_that_leave_no_doubt_are_never_refused(how):
    how.third_column = how.third_column or None
    how.scans = ("",) if "_0h" in how.scans else how.scans
    how.clutter = how.clutter if how.clutter in ("results", "unrelated") else ""
    assert outcome(how) is not None
