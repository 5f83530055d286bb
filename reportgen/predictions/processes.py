"""Share the rows between the processes that `accelerate launch` starts. Alone, a process has them all."""

import os

from reportgen.errors import InputError, first_line


def process_count() -> int:
    launched = {"RANK", "WORLD_SIZE", "MASTER_ADDR"} <= os.environ.keys()
    return int(os.environ["WORLD_SIZE"]) if launched else 1


def process_rank() -> int:
    return int(os.environ.get("RANK", 0)) if process_count() > 1 else 0


def local_rank() -> int:
    return int(os.environ.get("LOCAL_RANK", 0)) if process_count() > 1 else 0


def is_main_process() -> bool:
    return process_rank() == 0


def own_share[Value](rows: dict[str, Value]) -> dict[str, Value]:
    """Return this process's share of the rows. Every process must pass the same rows."""
    return dict(list(rows.items())[process_rank() :: process_count()])


def pooled[Value](rows: dict[str, Value]) -> dict[str, Value]:
    """Gather the rows of all processes, which may be on machines that share no cache."""
    if process_count() == 1:
        return rows
    import atexit
    from datetime import timedelta

    from torch import distributed

    parts: list[dict[str, Value]] = [{} for _ in range(process_count())]
    try:
        if not distributed.is_initialized():
            # Only small objects are sent, and a fast process may wait hours for a slow one.
            distributed.init_process_group("gloo", timeout=timedelta(days=1))
            atexit.register(distributed.destroy_process_group)
        distributed.all_gather_object(parts, rows)
    except (RuntimeError, ValueError) as error:
        raise InputError(
            f"Another process stopped or cannot be reached ({first_line(error)}). See its message, then start "
            "again: the rows scored so far are kept."
        ) from error
    return {key: row for part in parts for key, row in part.items()}
