"""All of Antipode's logic. Nothing here imports Qt or pyplot."""

import os

__version__ = "0.1.0"

# The shared pool supplies the parallelism. Numeric libraries read these when they load, so this
# also reaches those that are imported late; `engine.core.workers` pins any that came earlier.
os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", VECLIB_MAXIMUM_THREADS="1")
