"""polars, for every module that needs it.

On Windows its allocator crashes the process some time after the thread that loaded it has ended, as
a job's thread does. So it is loaded by a thread that stays.
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

if sys.platform == "win32":
    _lasting = ThreadPoolExecutor(1, "antipode-polars")
    _lasting.submit(import_module, "polars").result()

import polars as pl

__all__ = ["pl"]
