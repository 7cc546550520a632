# shellcheck shell=bash
# Installs what is missing. Sourced by `run` and by .ci/run.

# Debian packages. Where there is no dpkg, their programs must already be on PATH.
install_packages() {
  command -v dpkg-query >/dev/null || return 0
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $package == default-jdk-headless ]] && command -v javac >/dev/null && continue
    [[ $package == maven ]] && command -v mvn >/dev/null && continue
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# Collects a POM's jars in a folder under the cache, and prints that folder. Further arguments go to Maven.
install_jars() {
  local pom=$1 dir
  dir=$2/jars-$({ cat "$pom"; printf %s "${*:3}"; } | sha256sum | cut -c1-12)
  if [[ ! -d $dir ]]; then
    mvn -q -B -f "$pom" dependency:copy-dependencies -DoutputDirectory="$dir.part" "${@:3}" >&2 || return
    mv "$dir.part" "$dir"
  fi
  echo "$dir"
}

# Collects earlier releases, each given as ARTIFACT:VERSION, in a folder each. Prints their parent.
install_old_clients() {
  local pom=$1 parent release dir
  parent=$2/old-clients-$(sha256sum <"$pom" | cut -c1-12)
  for release in "${@:3}"; do
    dir=$parent/${release/:/-}
    [[ -d $dir ]] && continue
    mvn -q -B -f "$pom" dependency:copy-dependencies -Dartifact="${release%:*}" -Drelease="${release#*:}" \
      -DoutputDirectory="$dir.part" >&2 || return
    mv "$dir.part" "$dir"
  done
  echo "$parent"
}

# Prints the folder that holds PostgreSQL's server programs.
install_postgres() {
  local programs=(/usr/lib/postgresql/*/bin/initdb)
  if [[ ! -x ${programs[-1]} ]]; then
    install_packages postgresql >&2 || return
    programs=(/usr/lib/postgresql/*/bin/initdb)
  fi
  dirname "${programs[-1]}"
}
