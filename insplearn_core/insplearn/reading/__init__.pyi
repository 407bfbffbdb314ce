from .dispatch import (
    check_not_result as check_not_result,
    is_result_file as is_result_file,
    read as read,
    read_many as read_many,
)
from .given_mark import given_decimal_mark as given_decimal_mark
