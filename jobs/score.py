"""spark-submit jobs/score.py ARGS is rsa-spark score ARGS, on the cluster that you name."""

import sys

from rsa_spark.cli import main

if __name__ == "__main__":
    main(["score", *sys.argv[1:]])
