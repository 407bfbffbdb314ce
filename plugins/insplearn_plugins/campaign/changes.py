"""What is to be written into a sheet."""

from collections.abc import Mapping
from typing import TypeAlias

# Row number, as a spreadsheet shows it, to a column of the table, to the new value.
Changes: TypeAlias = Mapping[int, Mapping[int, str | float]]
