"""Averaging is earned. The spectra are synthetic: one band whose height is the sample's amount."""

import numpy as np
import pytest

from insplearn import InputError, load
from insplearn.checking.findings import check
from insplearn_plugins.lab_data.repeats import Verdict, judge

X = np.arange(400, 701, 5.0)
BAND = np.exp(-(((X - 520) / 30) ** 2))


class Bench:
    def __init__(self, lab, seed=0):
        self.lab, self.rng = lab, np.random.default_rng(seed)

    def y(self, amount, gain=0.0):
        scale = 1 + gain * self.rng.normal()
        return scale * (0.05 + amount * BAND) + self.rng.normal(0, 0.002, len(X))

    def scan(self, name, amount, gain=0.0):
        self.write(name, self.y(amount, gain))

    def write(self, name, *columns, header="nm,Absorbance", x=X):
        rows = [",".join(f"{v:.5f}" for v in row) for row in zip(x, *columns, strict=False)]
        self.lab.text(f"{name}.csv", "\n".join([header, *rows]).lstrip())

    def amounts(self, count):
        return {f"S{i}": self.rng.uniform(0.2, 1) for i in range(1, count + 1)}


@pytest.fixture
def bench(lab):
    return Bench(lab)


def found(data):
    return [s and np.interp(520, s.x, s.y) - 0.05 for s in data["spectrum"]]


@pytest.mark.parametrize("count", [1, 2, 3, 5, 12, 40])
@pytest.mark.parametrize("scans", [2, 3, 6])
@pytest.mark.parametrize("gain", [0, 0.02])
def test_true_repeats_are_averaged_with_no_option(lab, count, scans, gain):
    bench = Bench(lab, count + scans)
    amounts = bench.amounts(count)
    for sample, amount in amounts.items():
        for scan in range(scans):
            bench.scan(f"{sample}_{scan + 1}", amount, gain)
    data = load(lab.sheet(amounts))
    assert found(data) == pytest.approx(list(amounts.values()), abs=0.05)
    assert [each.kind for each in data.assumptions] == ["average"]


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(
    "amounts", [0.5 ** np.arange(10), np.full(10, 0.5)], ids=["diluted", "equal"]
)
def test_repeats_of_a_dilution_or_of_one_lot_are_all_kept(lab, seed, amounts):
    bench, samples = Bench(lab, seed), [f"S{i}" for i in range(10)]
    for sample, amount in zip(samples, amounts, strict=True):
        for scan in range(2 + seed % 2):
            bench.scan(f"{sample}_rep{scan + 1}", amount, gain=0.02)
    assert [each.kind for each in load(lab.sheet(samples)).assumptions] == ["average"]


@pytest.mark.parametrize("count", [1, 4, 20])
@pytest.mark.parametrize("name", ["{s}_{k:03}", "{s}_scan{k}", "day/{k}/{s}"])
def test_a_series_stops_until_it_is_settled(bench, lab, count, name):
    amounts = bench.amounts(count)
    for sample, amount in amounts.items():
        rate = bench.rng.uniform(0.1, 0.3)
        for k in range(5):
            bench.scan(name.format(s=sample, k=k), amount * np.exp(-rate * k))
    with pytest.raises(InputError, match=r"do not look like repeats.*--replicates"):
        load(lab.sheet(amounts))
    first = load(lab.sheet(amounts), replicates="first")
    assert found(first) == pytest.approx(list(amounts.values()), abs=0.01)


def test_times_in_the_names_are_no_repeats_however_alike_the_spectra(bench, lab):
    for sample, amount in bench.amounts(5).items():
        for hours in range(3):
            bench.scan(f"{sample}_{hours}h", amount)
    sheet = lab.sheet(bench.amounts(5))
    with pytest.raises(InputError, match="different settings"):
        load(sheet)
    assert load(sheet, pattern="{sample}_{channel}.csv").having("channel") == ["0h", "1h", "2h"]


@pytest.mark.parametrize("count", [4, 12, 40])
@pytest.mark.parametrize("scans", [[""], ["a", "b"]])
def test_other_samples_of_the_same_names_are_not_averaged_in(bench, lab, count, scans):
    for folder in ("2026-01-05", "2026-02-09"):
        for sample, amount in bench.amounts(count).items():
            for scan in scans:
                bench.scan(f"{folder}/{sample}{scan}", amount)
    with pytest.raises(InputError, match="do not look like repeats"):
        load(lab.sheet(bench.amounts(count)))


def test_an_unheaded_column_of_errors_is_not_averaged_in(bench, lab):
    for sample, amount in (amounts := bench.amounts(10)).items():
        bench.write(sample, bench.y(amount), 0.01 + 0.02 * amount * BAND, header="")
    with pytest.raises(InputError, match="--replicates"):
        load(lab.sheet(amounts))


@pytest.mark.parametrize(("scans", "expected"), [(3, 0.3), (2, None)])
def test_another_samples_scan_is_set_aside_and_named(bench, lab, scans, expected):
    amounts = bench.amounts(10) | {"S3": 0.3}
    for sample, amount in amounts.items():
        for scan in range(scans):
            bench.scan(f"{sample}_{scan + 1}", amount)
    bench.scan("S3_2", 0.8)
    data = load(lab.sheet(amounts))
    assert found(data) == pytest.approx(list((amounts | {"S3": expected}).values()), abs=0.01)
    [finding] = [each for each in check(data).findings if each.kind == "mismatched"]
    assert finding.samples == ("S3",)
    assert "S3_2.csv" in finding.message


@pytest.mark.parametrize("fault", ["cut", "zeros", "zero-filled"])
def test_a_faulty_scan_stays_out_of_its_mean(bench, lab, fault):
    amounts = bench.amounts(6)
    for sample, amount in amounts.items():
        for scan in "ab":
            bench.scan(sample + scan, amount)
    y = bench.y(amounts["S2"])
    bench.write("S2a", {"cut": y[:12], "zeros": 0 * y, "zero-filled": y * (X < 480)}[fault])
    data = load(lab.sheet(amounts))
    assert found(data) == pytest.approx(list(amounts.values()), abs=0.01)
    assert any("S2a.csv" in each.message for each in data.assumptions if each.kind == "left-out")


@pytest.mark.parametrize(
    ("cells", "name"),
    [
        (("batch1", "batch2"), "{c}/{s}"),
        (("1", "2"), "Batch_0{c}/{s}"),
        (("1", "2"), "{s}_{c}"),
        (("monday", "tuesday"), "{s}-{c}"),
        (("2026-01-05", "2026-02-09"), "{c}/{s}_1"),
    ],
)
def test_a_column_tells_apart_the_files_of_one_name(bench, lab, cells, name):
    rows = [(f"S{i}", cell, bench.rng.uniform(0.2, 1)) for cell in cells for i in range(1, 7)]
    for sample, cell, amount in rows[:-1]:
        bench.scan(name.format(s=sample, c=cell), amount)
    sheet = lab.text("sheet.csv", "\n".join(["sample,batch", *(f"{s},{c}" for s, c, _ in rows)]))
    assert found(load(sheet)) == pytest.approx([*(row[2] for row in rows[:-1]), None], abs=0.01)


@pytest.mark.parametrize("cells", [("batch1", "batch2"), ("1", "2")])
def test_a_batch_that_is_not_measured_yet_takes_no_other_batchs_files(bench, lab, cells):
    for i in range(3):
        bench.scan(f"batch1/S{i}", 0.3)
    rows = [f"S{i},{cell}" for cell in cells for i in range(3)]
    sheet = lab.text("sheet.csv", "\n".join(["sample,batch", *rows]))
    assert found(load(sheet)) == pytest.approx([0.3] * 3 + [None] * 3, abs=0.01)
    with pytest.raises(InputError, match="--spectra"):
        load(lab.text("sheet.csv", "\n".join(["sample,batch", *rows[3:]])))


def test_a_blank_does_not_stand_in_for_a_missing_spectrum(bench, lab):
    for i in range(5):
        bench.scan(f"S{i}" + "_blank" * (i == 4), 0.3)
    assert found(load(lab.sheet([f"S{i}" for i in range(5)])))[-2:] == pytest.approx(
        [0.3, None], abs=0.01
    )


def test_next_weeks_sheet_takes_only_its_own_batch(bench, lab):
    for i in range(4):
        bench.scan(f"batch1/S{i}", 0.3)
        bench.scan(f"batch2/S{i}", 0.9)
    sheet = lab.text("sheet.csv", "\n".join(["sample,batch", *(f"S{i},batch2" for i in range(4))]))
    assert found(load(sheet)) == pytest.approx([0.9] * 4, abs=0.01)


@pytest.mark.parametrize("cell", ["b/S3.csv", "C:\\lab\\b\\S3.csv", "c/S3.csv"])
def test_a_cell_never_finds_a_file_in_another_folder(bench, lab, cell):
    bench.scan("a/S3", 0.3)
    bench.scan("S3", 0.3)
    bench.scan("b/S1", 0.9)
    data = load(lab.text("sheet.csv", f"sample,file\nA,b/S1.csv\nB,{cell}\n"))
    assert found(data) == pytest.approx([0.9, None], abs=0.01)


def test_files_in_a_folder_of_another_name_are_taken_only_when_asked_for(bench, lab):
    bench.scan("old/S1", 0.3)
    sheet = lab.text("sheet.csv", "sample,file\nS1,new/S1.csv\n")
    with pytest.raises(InputError, match="--spectra"):
        load(sheet)
    assert found(load(sheet, spectra=lab.folder / "old")) == pytest.approx([0.3], abs=0.01)


@pytest.mark.parametrize("title", ["run", "sample"])
def test_unlike_rows_of_one_name_stay_rows(bench, lab, title):
    rows = [[title, *X], *(["1", *bench.y(amount)] for amount in (0.3, 0.6, 0.9))]
    path = lab.text("wide.csv", "\n".join(",".join(map(str, row)) for row in rows))
    assert found(load(path)) == pytest.approx([0.3, 0.6, 0.9], abs=0.01)


@pytest.mark.parametrize("second", [X, X[::-1], np.arange(200.5, 1800, 25)])
def test_two_axes_in_one_header_stop(lab, second):
    positions = [*X, *second]
    rows = [["sample", *positions], ["A", *np.ones(len(positions))]]
    with pytest.raises(InputError, match="two axes"):
        load(lab.text("wide.csv", "\n".join(",".join(map(str, row)) for row in rows)))


def test_a_column_that_is_only_titled_by_a_number_is_no_position(bench, lab):
    rows = [["sample", 2026, *X], ["A", 7, *bench.y(0.5)]]
    data = load(lab.text("wide.csv", "\n".join(",".join(map(str, row)) for row in rows)))
    assert data["spectrum"]["A"].x[-1] == 700
    assert data["2026"]["A"] == 7


def test_earlier_results_are_no_samples_whatever_their_names(bench, lab):
    bench.scan("new/S1", 0.3)
    rows = [f"S{i},y,{i}.5,{i}.1,{i}.9,True," for i in range(12)]
    lab.text(
        "new/out.csv", "\n".join(["sample,target,predicted,lower,upper,in_domain,reason", *rows])
    )
    assert list(load(lab.folder / "new").index) == ["S1"]


@pytest.mark.parametrize(
    "name", ["raman_fishoil", "ftir_soil_carbon", "ftir_cellulose_crystallinity"]
)
def test_published_replicates_pass_as_repeats(shared, name):
    data = load(shared / f"data/public/{name}.csv", id_column="group")
    sets = [list(rows["spectrum"]) for _, rows in data.groupby("group")]
    assert judge(sets) == Verdict()
