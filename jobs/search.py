"""spark-submit jobs/search.py ARGS is rsa-spark search ARGS, on the cluster that you name."""

import sys

from rsa_spark.cli import main

if __name__ == "__main__":
    main(["search", *sys.argv[1:]])
