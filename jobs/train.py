"""spark-submit jobs/train.py ARGS is rsa-spark train ARGS, on the cluster that you name."""

import sys

from rsa_spark.cli import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
