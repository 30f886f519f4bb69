"""spark-submit jobs/evaluate.py ARGS is rsa-spark evaluate ARGS, on the cluster that you name."""

import sys

from rsa_spark.cli import main

if __name__ == "__main__":
    main(["evaluate", *sys.argv[1:]])
