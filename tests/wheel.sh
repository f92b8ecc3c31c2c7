#!/usr/bin/env bash
# Build a wheel, install it with no extras outside the checkout, and run the main job beside a user's own tasks.py.
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

mkdir "$scratch/source"
git ls-files -z | xargs -0 tar -cf - | tar -xf - -C "$scratch/source"
cd "$scratch"
"${PYTHON:-python3}" -m venv venv
venv/bin/pip wheel --quiet --disable-pip-version-check --no-deps ./source
venv/bin/pip install --quiet --disable-pip-version-check --no-compile rewardsmith-*.whl
rm -r source
echo 'raise SystemExit("the user'"'"'s own tasks.py was imported")' > tasks.py

venv/bin/rewardsmith --version
venv/bin/rewardsmith example commute > problem.yaml
venv/bin/python -m rewardsmith design problem.yaml -o result.json
venv/bin/rewardsmith verify problem.yaml result.json
venv/bin/rewardsmith example formula.cnf | venv/bin/rewardsmith reduce - | venv/bin/rewardsmith design - > /dev/null
test -f venv/lib/python*/site-packages/rewardsmith/py.typed

venv/bin/rewardsmith example frozen-lake > lake.yaml
(venv/bin/rewardsmith design lake.yaml 2>&1 || true) | grep -F 'pip install ".[gym]"'
