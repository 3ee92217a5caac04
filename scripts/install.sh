# shellcheck shell=bash
# Finds the programs that the tests need, and installs those that are missing. Sourced by the other scripts.

# Not under $HOME: when root runs the tests, PostgreSQL runs as nobody and must reach its own files.
tools=${SQLWARD_TEST_TOOLS:-/var/tmp/sqlward-tools-$(id -u)}
PATH=$PATH:/usr/sbin:/sbin

complain() {
  echo "$*" >&2
  return 1
}

has() { command -v "$1" >/dev/null; }

make_tools_folder() {
  (umask 022 && mkdir -p "$tools") || return
  [ -O "$tools" ] || complain "$tools belongs to another user; set SQLWARD_TEST_TOOLS to a folder of yours"
}

# from_conda PROGRAM FOLDER PACKAGE...: prints the path of PROGRAM, installed once into $tools/FOLDER.
from_conda() {
  local program=$tools/$2/bin/$1 prefix=$tools/$2
  shift 2
  make_tools_folder || return
  if [ ! -x "$program" ]; then
    has micromamba || return
    echo "Installing $* from conda-forge into $prefix" >&2
    (umask 022 && micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge "$@" >&2) || return
  fi
  echo "$program"
}

# from_debian PACKAGE...
from_debian() {
  local as_root=(env DEBIAN_FRONTEND=noninteractive)
  has apt-get || return
  if [ "$(id -u)" != 0 ]; then
    has sudo || return
    as_root=(sudo "${as_root[@]}")
  fi
  echo "Installing $* with apt-get" >&2
  "${as_root[@]}" apt-get update -qq >&2 &&
    "${as_root[@]}" apt-get install -qq --yes --no-install-recommends "$@" >&2
}

# Debian keeps PostgreSQL's programs off the PATH, one folder a version.
installed_postgres() {
  local program
  program=$(find /usr/lib/postgresql -path '*/bin/pg_ctl' 2>/dev/null | sort -V | tail -n 1)
  [ -n "$program" ] || program=$(command -v pg_ctl) || return
  readlink -f "$program"
}

has_pgvector() { [ -f "$("${1%/*}/pg_config" --sharedir 2>/dev/null)/extension/vector.control" ]; }

# Prints the path of pg_ctl, of an installation with pgvector where one can be had.
find_postgres() {
  local program
  if program=$(installed_postgres) && has_pgvector "$program"; then
    echo "$program"
    return
  fi
  from_conda pg_ctl postgres postgresql pgvector || installed_postgres ||
    { from_debian postgresql && installed_postgres; } ||
    complain "PostgreSQL is missing and could not be installed. Put pg_ctl or micromamba on the PATH."
}

find_replica() { find_postgres; }

find_pgbouncer() {
  has pgbouncer || from_debian pgbouncer ||
    complain "PgBouncer is missing and could not be installed. Put pgbouncer on the PATH." || return
  command -v pgbouncer
}

# MariaDB installs a mysqld too.
find_mysql() {
  if has mysqld && [[ $(mysqld --version) != *MariaDB* ]]; then
    command -v mysqld
    return
  fi
  from_conda mysqld mysql mysql-server ||
    complain "MySQL is missing and could not be installed. Put its mysqld or micromamba on the PATH."
}

find_mysql_8() {
  from_conda mysqld mysql-8 'mysql-server=8.0' ||
    complain "MySQL 8.0 is missing and could not be installed. Put micromamba on the PATH."
}

find_mariadb() {
  { has mariadbd && has mariadb-install-db; } || from_debian mariadb-server ||
    complain "MariaDB is missing and could not be installed. Put mariadbd and mariadb-install-db on the PATH." || return
  command -v mariadbd
}

find_chromium() {
  command -v chromium || command -v google-chrome || command -v chromium-browser ||
    { from_debian chromium && command -v chromium; } ||
    complain "Chromium is missing and could not be installed. Put chromium or google-chrome on the PATH."
}

# Prints the folder that holds node, npm and npx.
find_node() {
  local program
  if has npx && node -e 'process.exit(parseInt(process.versions.node) >= 26 ? 0 : 1)'; then
    program=$(command -v npx)
  else
    program=$(from_conda npx node-26 nodejs=26) ||
      complain "Node.js 26 or later is missing and could not be installed. Put it or micromamba on the PATH." || return
  fi
  dirname "$program"
}

find_uv() {
  command -v uv || from_conda uv uv uv || from_pypi uv ||
    complain "uv is missing and could not be installed. Put it, micromamba or python3 on the PATH."
}

# from_pypi PROGRAM: prints the path of PROGRAM, installed once from the package of that name.
from_pypi() {
  local prefix=$tools/pypi-$1
  make_tools_folder || return
  [ -x "$prefix/bin/$1" ] || { python3 -m venv "$prefix" && "$prefix/bin/pip" install --quiet "$1"; } >&2 || return
  echo "$prefix/bin/$1"
}

# find_python NAME REQUIREMENTS: prints the path of a Python that has exactly those packages.
find_python() {
  local uv prefix=$tools/python-$1
  make_tools_folder && uv=$(find_uv) || return
  [ -x "$prefix/bin/python" ] || "$uv" venv --quiet --python '>=3.11' "$prefix" >&2 || return
  "$uv" pip sync --quiet --python "$prefix/bin/python" "$2" >&2 || return
  echo "$prefix/bin/python"
}

# Prints a folder with a copy of tests/clients/typescript and its packages, which Node looks for beside a script.
find_node_clients() {
  local node folder=$tools/node-clients source=tests/clients/typescript
  make_tools_folder && node=$(find_node) && mkdir -p "$folder" && cp "$source"/* "$folder" || return
  if ! cmp --silent "$source/package-lock.json" "$folder/installed.json"; then
    (cd "$folder" && PATH=$node:$PATH npm ci --silent --ignore-scripts --no-audit >&2) || return
    cp "$source/package-lock.json" "$folder/installed.json"
  fi
  echo "$folder"
}

# Sets the variables that the tests of real clients read.
install_clients() {
  SQLWARD_TEST_EXAMPLES_PYTHON=$(find_python examples examples/requirements.txt) &&
    SQLWARD_TEST_SDK_PYTHON=$(find_python sdk tests/clients/python/requirements.txt) &&
    SQLWARD_TEST_NODE=$(find_node)/node &&
    SQLWARD_TEST_NODE_CLIENTS=$(find_node_clients) &&
    export SQLWARD_TEST_EXAMPLES_PYTHON SQLWARD_TEST_SDK_PYTHON SQLWARD_TEST_NODE SQLWARD_TEST_NODE_CLIENTS
}

# find_program NAME: for a program that conda-forge has under its own name.
find_program() {
  command -v "$1" || from_conda "$1" "$1" "$1" ||
    complain "$1 is missing and could not be installed. Put it or micromamba on the PATH."
}

# Valkey and Redis speak the same protocol, and older Debians have only Redis.
find_valkey() {
  command -v valkey-server || command -v redis-server || from_conda valkey-server valkey valkey-server ||
    { from_debian redis-server && command -v redis-server; } ||
    complain "Valkey is missing and could not be installed. Put valkey-server or micromamba on the PATH."
}

find_shellcheck() {
  command -v shellcheck || from_conda shellcheck shellcheck shellcheck ||
    { from_debian shellcheck && command -v shellcheck; } ||
    complain "shellcheck is missing and could not be installed. Put it or micromamba on the PATH."
}

# For pg_query, whose bindings are generated when fuzz/ is built.
need_clang() {
  has clang || from_debian clang || complain "clang is missing and could not be installed. Put it on the PATH."
}

find_cargo_fuzz() {
  local program=$tools/cargo-fuzz/bin/cargo-fuzz
  command -v cargo-fuzz && return
  make_tools_folder || return
  [ -x "$program" ] || cargo install --quiet --locked --debug --root "$tools/cargo-fuzz" cargo-fuzz@0.13.2 >&2 ||
    complain "cargo-fuzz is missing and could not be installed." || return
  echo "$program"
}
