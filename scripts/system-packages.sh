#!/bin/sh
# Installs the programs that the tests need on Debian and Ubuntu. Elsewhere it names the missing ones and stops.
set -eu
. "$(dirname "$0")/apt.sh"

has() { command -v "$1" >/dev/null 2>&1; }

# The same choice as in tests/support/postgres.py: the newest packaged server, else the one on the PATH.
initdb() { ls /usr/lib/postgresql/*/bin/initdb 2>/dev/null | sort -V | tail -n 1 | grep . || command -v initdb; }

has_extension() {
  program=$(initdb) || return 1
  [ -f "$("$(dirname "$(readlink -f "$program")")/pg_config" --sharedir)/extension/$1.control" ]
}

missing=
initdb >/dev/null || missing="$missing postgresql"
has_extension postgis || missing="$missing postgis"
has_extension pg_cron || missing="$missing pg_cron"
[ -n "${CHROMIUM:-}" ] || has chromium || has chromium-browser || missing="$missing chromium"
{ has node && has npm; } || missing="$missing nodejs npm"
has javac || missing="$missing openjdk-17-jdk-headless"
[ -n "$missing" ] || exit 0

if ! is_debian; then
  echo "Install these, and run make again:$missing" >&2
  exit 1
fi

# Extensions are packaged for each version of the server, so they come second.
packages=$(echo "$missing" | sed 's/ postgis//; s/ pg_cron//')
if grep -qs '^ID=ubuntu' /etc/os-release; then
  packages=$(echo "$packages" | sed 's/chromium/chromium-browser/')
fi
[ -z "$packages" ] || apt_install $packages
version=$("$(initdb)" --version | sed -E 's/[^0-9]*([0-9]+).*/\1/')
has_extension postgis || apt_install "postgresql-$version-postgis-3"
has_extension pg_cron || apt_install "postgresql-$version-cron"
