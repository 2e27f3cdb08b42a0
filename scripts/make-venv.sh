#!/bin/sh
# Makes .venv with the given Python. Debian ships the venv module apart from Python.
set -eu
. "$(dirname "$0")/apt.sh"

if ! "$1" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
  echo "Python 3.11 or later is needed. Name one: make PYTHON=python3.12 ..." >&2
  exit 1
fi
if ! "$1" -c 'import ensurepip' 2>/dev/null && is_debian; then
  apt_install python3-venv
fi
"$1" -m venv .venv
