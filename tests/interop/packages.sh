# shellcheck shell=bash
# Clients and linters from PyPI and npm, installed once into the cache. Sourced by `run` and by
# .ci/run, after install.sh.

# The package jq 1.8.0 holds the library of jq 1.7.1.
PYTEST=pytest==8.4.2
PYTHON_CLIENTS=('confluent-kafka[avro,json,protobuf]==2.16.2' eventstreams-sdk==1.1.1 ibm-cloud-sdk-core==3.28.0
  fastavro==1.14.0 jsonschema==4.26.0 protobuf==7.37.1 PyYAML==6.0.5 openapi-spec-validator==0.9.0 jq==1.8.0 "$PYTEST")
# AWS's own signer for MSK, and what the tests' token endpoint needs.
PYTHON_LOGINS=(aws-msk-iam-sasl-signer-python==1.0.2 boto3==1.45.11 botocore==1.45.11 'PyJWT[crypto]==2.15.1')
PYTHON_LINTERS=(mypy==2.5.0 ruff==0.17.8)
NODE_CLIENTS=(message-hub-rest@1.2.0)
NODE_LINTERS=(eslint@9.39.1 @eslint/js@9.39.1)

# Makes a virtual environment with the packages, and prints its interpreter.
install_python_packages() {
  local dir
  dir=$1/python-$({ python3 -V; echo "${@:2}"; } | sha256sum | cut -c1-12)
  if [[ ! -e $dir/installed ]]; then
    python3 -c 'import ensurepip' 2>/dev/null || install_packages python3-venv >&2 || return
    { python3 -m venv --clear "$dir" && "$dir/bin/pip" install -q --disable-pip-version-check "${@:2}"; } >&2 || return
    touch "$dir/installed"
  fi
  echo "$dir/bin/python"
}

# Prints the node_modules folder that holds the packages.
install_node_packages() {
  local dir
  dir=$1/node-$(sha256sum <<<"${*:2}" | cut -c1-12)
  command -v npm >/dev/null || install_packages nodejs npm >&2 || return
  if [[ ! -e $dir/installed ]]; then
    npm install --prefix "$dir" --ignore-scripts --no-audit --no-fund --loglevel error "${@:2}" >&2 || return
    touch "$dir/installed"
  fi
  echo "$dir/node_modules"
}

install_client_packages() {
  HUBDECK_TEST_PYTHON=$(install_python_packages "$1" "${PYTHON_CLIENTS[@]}") || return
  HUBDECK_TEST_NODE_MODULES=$(install_node_packages "$1" "${NODE_CLIENTS[@]}") || return
  HUBDECK_TEST_LOGIN_PYTHON=$(install_python_packages "$1" "${PYTHON_LOGINS[@]}") || return
  export HUBDECK_TEST_PYTHON HUBDECK_TEST_NODE_MODULES HUBDECK_TEST_LOGIN_PYTHON
}

# Every Python and JavaScript file, from the repository's root.
lint_client_scripts() {
  local python modules scripts
  install_client_packages "$1" || return
  python=$(install_python_packages "$1" "${PYTHON_LINTERS[@]}") || return
  modules=$(install_node_packages "$1" "${NODE_LINTERS[@]}") || return
  mapfile -t scripts < <(find benches tests packaging -name '*.py')
  "$python" -m ruff check --no-cache --line-length 110 "${scripts[@]}" &&
    "$python" -m ruff format --no-cache --line-length 110 --check "${scripts[@]}" &&
    "$python" -m mypy --cache-dir "$1/mypy" --python-executable "$HUBDECK_TEST_PYTHON" --scripts-are-modules \
      --disallow-untyped-defs --disable-error-code import-untyped --ignore-missing-imports "${scripts[@]}" &&
    NODE_PATH=$modules "$modules/.bin/eslint" --config tests/interop/server/http/eslint.config.cjs tests packaging
}
