# shellcheck shell=bash
# Sourced by the scripts that pack the binary for a test suite, with their arguments: [BINARY [FOLDER]].
# Sets binary, version, out and stage, and puts the licences into $stage/licences.
set -euo pipefail

binary=${1:+$(realpath "$1")} out=${2:+$(realpath "$2")}
cd "$(dirname "${BASH_SOURCE[0]}")/.."
target=${CARGO_TARGET_DIR:-$PWD/target}
if [[ -z $binary ]]; then
  # Without Kerberos, so that it needs no library of the system.
  cargo build --profile dist --locked
  binary=$(find "$target/dist" -maxdepth 1 -name hubdeck -o -name hubdeck.exe)
fi
# shellcheck disable=SC2034
version=$("$binary" --version | cut -d' ' -f2) out=${out:-$target/packages} stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir -p "$out"
{ cat LICENSE && packaging/notices.py; } >"$stage/licences"
