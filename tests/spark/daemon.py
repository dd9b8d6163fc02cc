"""Spark's own starter of Python workers, with their libraries loaded once instead of in each."""

import gc
import sys
from importlib import import_module

if __name__ == "__main__":
    sys.path.sort(key=lambda place: place.endswith((".zip", ".jar")))  # Spark's archive of pyspark has no bytecode.
    for name in ("pandas", "pyspark.worker", "unmine.spark"):
        import_module(name)
    gc.freeze()  # A worker collects garbage after each task.
    import_module("pyspark.daemon").manager()
