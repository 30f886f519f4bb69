#!/bin/sh
# Installs a wheel or git URL in a new environment outside the checkout, then scores and trains.
set -eu
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
(cd "$checkout" && .venv/bin/python -c "
import pathlib, sys
from tests import making
making.write_inputs(pathlib.Path(sys.argv[1]), making.proteins(30))" "$scratch/inputs")

cd "$scratch"
"${PYTHON:-python3}" -m venv env
env/bin/pip install --quiet "$1"
env/bin/python -c "
import pathlib, sys
size = sum(file.lstat().st_size for file in pathlib.Path('env').rglob('*') if file.is_file())
print(f'The files of the environment come to {size / 1e9:.2f} GB.')
sys.exit(size >= 1.5e9)"
if env/bin/pip list 2> /dev/null | grep -iE '^(torch|nvidia)'; then exit 1; fi

export SPARK_LOCAL_IP=127.0.0.1
env/bin/rsa-spark train inputs -o model --recipe fast
env/bin/rsa-spark score "$checkout/examples/proteins.fasta" -o own --model model
env/bin/rsa-spark score "$checkout/examples/proteins.fasta" -o shipped --model fast
env/bin/rsa-spark models
