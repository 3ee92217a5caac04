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

# from_conda PROGRAM FOLDER PACKAGE...: prints the path of PROGRAM, installed once into $tools/FOLDER.
from_conda() {
  local program=$tools/$2/bin/$1 prefix=$tools/$2
  shift 2
  (umask 022 && mkdir -p "$tools") || return
  [ -O "$tools" ] || complain "$tools belongs to another user; set SQLWARD_TEST_TOOLS to a folder of yours" || return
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

# Prints the folder that holds node and npx.
find_node() {
  local program
  program=$(command -v npx || from_conda npx node nodejs || { from_debian npm && command -v npx; }) ||
    complain "Node.js is missing and could not be installed. Put npx or micromamba on the PATH." || return
  dirname "$program"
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
