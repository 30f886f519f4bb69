"""Spark's own parent of Python workers, but on the installed PySpark.

Spark puts a zip of PySpark's source first on the path, and every worker would compile that anew.
"""

import runpy
import sys

if __name__ == "__main__":
    sys.path.sort(key=lambda entry: entry.endswith((".zip", ".jar")))
    runpy.run_module("pyspark.daemon", run_name="__main__")
