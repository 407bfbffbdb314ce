from .allocation import (
    allocated_cores as allocated_cores,
    cgroup_free_bytes as cgroup_free_bytes,
    slurm_memory_bytes as slurm_memory_bytes,
)
from .compiling import compiled as compiled
from .disk_cache import remembered as remembered
from .errors import (
    choose as choose,
    invalid_options as invalid_options,
    listing as listing,
    needs_extra as needs_extra,
)
from .faults import cause_of as cause_of, no_exit as no_exit
from .files import (
    all_or_none as all_or_none,
    as_cell_text as as_cell_text,
    atomic_path as atomic_path,
    check_writable as check_writable,
    read_toml as read_toml,
    write_csv as write_csv,
    write_text as write_text,
)
from .threads import (
    map_in_threads as map_in_threads,
    single_threaded_blas as single_threaded_blas,
    thread_count as thread_count,
)
