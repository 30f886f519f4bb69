"""spark-submit jobs/features.py ARGS is rsa-spark features ARGS, on the cluster that you name."""

import sys

from rsa_spark.cli import main

if __name__ == "__main__":
    main(["features", *sys.argv[1:]])
