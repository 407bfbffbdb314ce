from .task import (
    MIN_SAMPLES as MIN_SAMPLES,
    Task as Task,
    assign_roles as assign_roles,
    make_task as make_task,
)
