from .cell_formulas import Place as Place, dependents as dependents
from .cells import Cells as Cells
from .columns import Column as Column, read_series as read_series
from .dataset_numbers import numbers_in as numbers_in
from .measures import (
    UnitError as UnitError,
    convert as convert,
    is_same_unit as is_same_unit,
    split_title as split_title,
)
from .notation import (
    Notation as Notation,
    decimal_marks as decimal_marks,
    is_blank as is_blank,
    parse_number as parse_number,
)
from .opening import TABLE_SUFFIXES as TABLE_SUFFIXES, read_cells as read_cells
from .plain_text import decoded as decoded, separator_of as separator_of
from .summaries import summary_rows as summary_rows
from .tables import Table as Table, read_table as read_table
from .workbooks import shown_scale as shown_scale
