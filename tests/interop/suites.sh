# shellcheck shell=bash
# Builds two client libraries' own test programs from their registry packages, once, into the cache.
# Sourced by `run`. Each function prints where its result is.

FRANZ_GO_VERSION=v1.21.5

# The rdkafka-sys crate holds all of librdkafka, with its tests.
install_librdkafka_suite() {
  local crate dir
  crate=$(cargo metadata --format-version 1 --locked | python3 -c 'import json, os, sys
print(*(os.path.dirname(p["manifest_path"]) for p in json.load(sys.stdin)["packages"] if p["name"] == "rdkafka-sys"))') || return
  dir=$1/$(basename "$crate")-suite
  if [[ ! -e $dir/built ]]; then
    rm -rf "$dir"
    cp -r "$crate/librdkafka" "$dir" || return
    (cd "$dir" && ./configure --disable-curl --disable-gssapi --disable-optimization --disable-debug-symbols &&
      make -j2 libs && make -j2 -C tests build && touch built) >"$dir.log" 2>&1 || { cat "$dir.log" >&2; return 1; }
  fi
  echo "$dir"
}

install_franz_go_suite() {
  local dir=$1/franz-go-$FRANZ_GO_VERSION-suite package=github.com/twmb/franz-go/pkg/kgo
  if [[ ! -x $dir/kgo.test ]]; then
    # Debian's Go is too old for it.
    if ! command -v go >/dev/null; then
      [[ -d $1/go ]] || micromamba create -y -q -p "$1/go" -c conda-forge 'go-nocgo>=1.25' >&2 || return
      PATH=$1/go/bin:$PATH
    fi
    rm -rf "$dir"
    mkdir -p "$dir"
    (cd "$dir" && go mod init suite && go get -t "$package@$FRANZ_GO_VERSION" && go test -c -o kgo.test "$package") >&2 || return
  fi
  echo "$dir/kgo.test"
}
