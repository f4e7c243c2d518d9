#!/usr/bin/env bash
# Usage: tests/python/installed.sh WHEEL-OR-URL
# Installs the package in a new virtual environment, far from any checkout, and uses each part.
set -euo pipefail
source=$1
[[ -f $source ]] && source=$(realpath "$source")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

python3 -m venv environment
PATH=$scratch/environment/bin:$PATH
pip install --quiet --disable-pip-version-check --no-compile "$source"

python - <<'END'
import subprocess

import pandas as pd
from sklearn.datasets import load_iris

from adanet import AdaNetClassifier

X, y = load_iris(return_X_y=True, as_frame=True)
model = AdaNetClassifier(max_iterations=1).fit(X, y)
assert model.score(X, y) > 0.9
model.save("python.safetensors")

X.assign(target=y).to_csv("iris.csv", index=False)
for command in (
    "search iris.csv --target target --iterations 1 --out run",
    "predict python.safetensors iris.csv -o predicted.csv",
):
    subprocess.run(["adanet", *command.split(), "--quiet"], check=True, stdout=subprocess.DEVNULL)
assert (pd.read_csv("predicted.csv").prediction == model.predict(X)).all()
assert (AdaNetClassifier.load("run").predict(X) == model.predict(X)).all()
END

if ! command -v cc >/dev/null; then
    echo "installed: no compiler, so the headers were not tried"
    exit
fi
# The command prints how to build the plugin, and how to check it.
adanet plugin new mine | grep -E '^ *(cc|adanet) ' | bash -e >/dev/null
test -f mine.so

PKG_CONFIG_PATH=$(dirname "$(find "$scratch/environment" -name adanet.pc)")
export PKG_CONFIG_PATH
read -ra flags < <(pkg-config --cflags --libs adanet)
printf '#include <adanet/adanet.h>\nint main(void) { return !adanet_version(); }\n' >program.c
cc program.c "${flags[@]}" -o program
./program
