import pytest

from insplearn import InputError, Reader, hookimpl, read
from insplearn.reading.dispatch import is_result_file, read_many


@pytest.fixture
def file_headed(tmp_path):
    def write(header, name="film.csv"):
        (tmp_path / name).write_text(f"{header}\n500,0.5\n400,1.5\n")
        return tmp_path / name

    return write


def terms(path, **options):
    (spectrum,) = read(path, **options)
    return spectrum.x_unit, spectrum.quantity, spectrum.modality


def test_options_fill_in_only_what_is_unstated(file_headed):
    options = {"x_unit": "EV", "quantity": "intensity", "modality": "UVVIS"}
    assert terms(file_headed("")) == (None, None, None)
    assert terms(file_headed(""), **options) == ("eV", "intensity", "uvvis")
    assert terms(file_headed("x / nm,Abs"), **options) == ("nm", "absorbance", "uvvis")


def test_raman_corrects_a_wavenumber_unless_the_file_is_known_to_be_infrared(file_headed):
    assert terms(file_headed("1/cm,Abs"), modality="raman") == ("raman-shift", None, "raman")
    assert terms(file_headed("cm-1,A"), modality="raman") == ("cm-1", "absorbance", "ftir")


def test_an_instrument_may_serve_the_near_infrared(file_headed):
    assert terms(file_headed("nm,A"), modality="nir") == ("nm", "absorbance", "nir")


def test_the_scale_of_a_dark_sample_can_be_given(file_headed):
    path = file_headed("nm,Transmittance")
    assert terms(path)[1] == "transmittance"
    assert terms(path, quantity="transmittance-percent")[1] == "transmittance-percent"
    assert terms(file_headed("nm,T (%)"), quantity="transmittance")[1] == "transmittance-percent"


def test_an_unknown_option_lists_the_choices(file_headed):
    with pytest.raises(InputError, match=r"nm, eV, cm-1, .*raman-shift"):
        read(file_headed(""), x_unit="furlong")


def test_many_files_come_back_in_order_under_their_paths(file_headed):
    paths = [file_headed("", name) for name in ("b.csv", "a.txt")]
    assert [spectra[0].name for spectra in read_many(paths)] == list(map(str, paths))


def test_a_plugins_reader_goes_before_the_fallback_and_fails_in_one_line(file_headed, registry):
    reader = Reader("mine", "json:loads", "Fails on a path", suffixes=(".csv",))
    registry.add_plugin(
        type("Plugin", (), {"insplearn_readers": hookimpl(lambda _: [reader])})(), "mine"
    )
    with pytest.raises(InputError, match=r"film.csv cannot be read as mine \(TypeError"):
        read(file_headed(""))


def test_the_command_gives_ascending_points_and_says_what_is_unstated(cli, file_headed):
    (found,) = cli("read", file_headed(""), "--x-unit", "nm").data["spectra"]
    del found["metadata"]
    assert found == {
        "name": "film.csv",
        "modality": None,
        "x_unit": "nm",
        "quantity": "unstated",
        "x": [400, 500],
        "y": [1.5, 0.5],
    }


@pytest.mark.parametrize("name", ["absent.csv", "."])
def test_the_command_refuses_what_is_not_a_file(cli, tmp_path, name):
    run = cli("read", tmp_path / name)
    assert run.status == 2 and str(tmp_path) in run.data["error"]


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize(
    "heading",
    [
        "sample,measured,predicted,lower,upper",
        "sample,target,predicted,lower,upper,in_domain,reason,notes",
        "sample,decision,predicted,lower,upper,reason",
        "temperature,speed,predicted,lower,upper",
        "name,rmse,mae,r2,kendall,pearson,rmse_spread,behind_best",
        "sample,cluster,set",
        "sample,part,cause",
        "sample,coupling_ev,lumo_coupling_ev,level",
        "sample,AUC_1,AUC_2",
        "sample,E00,E01",
        "sample,film:peak 520 nm height,film:peak 520 nm area",
    ],
)
def test_a_table_of_results_is_refused_under_any_name(tmp_path, heading, separator):
    rows = [",".join([str(row)] * (heading.count(",") + 1)) for row in range(2, 9)]
    path = tmp_path / "S1.csv"
    path.write_text("\r\n".join([heading, *rows, ""]).replace(",", separator), "utf-8-sig")
    assert is_result_file(path)
    with pytest.raises(InputError, match=r"S1\.csv: it is a table of results"):
        read(path)


@pytest.mark.parametrize("heading", ["nm,Abs", "sample,400,402", "sample,y", "sample,10:00", ""])
def test_spectra_and_sheets_are_not_results(tmp_path, heading):
    (tmp_path / "predictions.csv").write_text(heading)
    assert not is_result_file(tmp_path / "predictions.csv")
