"""spark-submit jobs/ingest.py ARGS is rsa-spark ingest ARGS, on the cluster that you name."""

import sys

from rsa_spark.cli import main

if __name__ == "__main__":
    main(["ingest", *sys.argv[1:]])
