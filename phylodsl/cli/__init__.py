"""The `phylodsl` process: how it starts and ends. Its commands are in `app`."""

import gc
import os
import sys

from phylodsl.core.errors import cause
from phylodsl.runtime.outlets import open_outlets


def main() -> None:
    # All threads come from phylodsl's own pool, so that --jobs caps them.
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")
    gc.set_threshold(100_000)  # Imports make many objects and no garbage.
    results = open_outlets()
    status = 0
    try:
        from phylodsl.cli.app import app

        app()
    except SystemExit as ending:
        status = int(ending.code or 0)
    except KeyboardInterrupt:
        status = 130
    except MemoryError:
        print("error: out of memory", file=sys.stderr)
        status = 1
    sys.stdout.flush()
    if results.fault:
        print(f"error: cannot print: {cause(results.fault)}", file=sys.stderr)
        status = status or 1
    sys.stderr.flush()
    # Kernels cannot be interrupted, and tearing the libraries down is slow. All is saved.
    os._exit(status)
