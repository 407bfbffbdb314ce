import pytest
from hypothesis import given, settings, strategies as st

from insplearn.sheets import decoded, separator_of


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    st.text("abc ,1\n", max_size=300),
    st.sampled_from(["20 °C", "Probe Ä", "5 µm – 7 µm"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_text_comes_back_from_each_encoding(start, name, encoding):
    assert decoded(f"{start}{name}\n".encode(encoding))[0] == f"{start}{name}\n"


@pytest.mark.parametrize(
    ("lines", "separator"),
    [
        ("sample;solvent\nS1;1,2,3,4-tetralin\nS2;1,2,4-TCB", ";"),
        ('sample,note\nS1,"thin; blue"\nS2,"a; b; c"', ","),
        ("first name\tage\nAda L\t1,5", "\t"),
        ("sample\nfilm 1", None),
    ],
)
def test_a_sheet_is_split_by_what_leaves_its_cells_whole(lines, separator):
    assert separator_of(lines) == separator


@pytest.mark.parametrize("separator", ["\t", ";", "|", " ", ", "])
def test_decimal_commas_split_no_line_of_numbers(separator):
    lines = "Range,400,406\n" + f"400,5{separator}125,3\n" * 3
    assert separator_of(lines, of_numbers=True) == separator
