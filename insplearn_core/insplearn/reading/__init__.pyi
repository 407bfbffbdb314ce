from .dispatch import (
    DECIMAL_ASSUMED as DECIMAL_ASSUMED,
    THOUSANDS_FOUND as THOUSANDS_FOUND,
    check_not_result as check_not_result,
    check_one_reading as check_one_reading,
    is_result_file as is_result_file,
    read as read,
    read_many as read_many,
)
