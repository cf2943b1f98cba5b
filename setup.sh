#!/usr/bin/env bash
# Builds .venv beside this file, and does nothing when it is up to date.
#   ./setup.sh         what grading needs
#   ./setup.sh --dev   also the test and lint tools
# PYTHON names the interpreter to use.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")"

target=. stamp=.venv/ready
if [ "${1:-}" = --dev ]; then target='.[dev,canvas,cluster,mark,similarity]' stamp=.venv/ready-dev; fi

# A virtual environment holds absolute paths, so a moved checkout needs a new one.
wanted="$PWD $(cat pyproject.toml grader/requirements.txt | cksum)"
if [ -x .venv/bin/python ] && [ -f "$stamp" ] && [ "$(<"$stamp")" = "$wanted" ]; then exit 0; fi

find_python() {
    for candidate in ${PYTHON:+"$PYTHON"} python3 python3.{14,13,12,11,10} python; do
        if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null; then
            echo "$candidate"
            return
        fi
        [ -z "${PYTHON:-}" ] || break
    done
    echo "grader needs Python 3.10 or later. Install it, or name it: PYTHON=/path/to/python $0" >&2
    return 1
}

if [ ! -x .venv/bin/python ] || [ ! -f .venv/home ] || [ "$(<.venv/home)" != "$PWD" ]; then
    python=$(find_python)
    echo "Setting up .venv with $("$python" -V). This happens once." >&2
    if ! "$python" -m venv --clear .venv >&2; then
        echo "Could not make a virtual environment. On Debian or Ubuntu: apt install python3-venv" >&2
        exit 1
    fi
    echo "$PWD" >.venv/home
fi

if ! .venv/bin/python -m pip install --no-compile --constraint grader/requirements.txt --editable "$target" \
    >.venv/setup.log 2>&1; then
    tail -n 20 .venv/setup.log >&2
    echo "Installing the dependencies failed. The whole log is in .venv/setup.log" >&2
    exit 1
fi
# pip would use one core for this, and spend half of the time on the libraries' own tests.
.venv/bin/python -m compileall -qq -j 0 -x '/tests?/|/mypy' grader .venv/lib || true
echo "$wanted" | tee .venv/ready >"$stamp"
