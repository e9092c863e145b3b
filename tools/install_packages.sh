#!/bin/sh
# Install those of the named Debian or Ubuntu packages that are missing.
set -eu

if ! command -v apt-get >/dev/null; then
    echo "No apt-get here. If the next step fails, install your system's equivalents of: $*" >&2
    exit 0
fi

missing=
for package; do
    status=$(dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null) || true
    echo "$status" | grep -qx installed || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

sudo=
if [ "$(id -u)" -ne 0 ]; then
    sudo=sudo
    if ! command -v sudo >/dev/null; then
        echo "Packages are missing, and there is no sudo. As root, run: apt-get install$missing" >&2
        exit 1
    fi
fi

echo "Installing$missing" >&2
$sudo apt-get update -qq
# shellcheck disable=SC2086 # One argument per package.
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $missing
