"""spark-submit jobs/tune.py ARGS is rsa-spark tune ARGS, on the cluster that you name."""

import sys

from rsa_spark.cli import main

if __name__ == "__main__":
    main(["tune", *sys.argv[1:]])
