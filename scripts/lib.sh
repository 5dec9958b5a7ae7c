# shellcheck shell=bash disable=SC2034  # the variables are for the scripts that source this
# What the scripts share: the checkout's folders, the chosen PostgreSQL, and cargo set up for it.

set -euo pipefail
umask 022 # the server may run as another user

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
TARGET=$(realpath -m "${CARGO_TARGET_DIR:-$ROOT/target}")
VENV=$TARGET/venv
VERSION=$(sed -n 's/^version = "\(.*\)"/\1/p' "$ROOT/Cargo.toml")
export USER=${USER:-$(id -un)} # cargo-pgrx needs it

say() { printf '==> %s\n' "$*" >&2; }

die() {
    printf 'error: %s\n' "$*" >&2
    exit 1
}

has() { command -v "$1" >/dev/null; }

is_root() { ((EUID == 0)); }

as_root() {
    if is_root; then "$@"; else sudo "$@"; fi
}

# PostgreSQL refuses to run as root.
as_server() {
    if is_root; then
        (cd / && setpriv --reuid postgres --regid postgres --init-groups "$@")
    else
        "$@"
    fi
}

# The newest of the distribution's servers that csvfdw supports, if one is installed.
distribution_pg_config() {
    local major
    for major in 18 17 16 15; do
        if [[ -x /usr/lib/postgresql/$major/bin/postgres ]]; then
            echo "/usr/lib/postgresql/$major/bin/pg_config"
            return
        fi
    done
}

# Settles PG_CONFIG and PG_MAJOR. A private copy stands for the installation that it was made from.
choose_postgres() {
    local given=${PG_CONFIG:-$(distribution_pg_config)} bindir
    [[ $given ]] || die "no PostgreSQL 15 to 18 is installed: run 'make setup', or set PG_CONFIG"
    has "$given" || die "PG_CONFIG is '$given', which is not a program"
    bindir=$("$given" --bindir)
    if [[ -f $bindir/copied-from ]]; then bindir=$(<"$bindir/copied-from"); fi
    export PG_CONFIG=$bindir/pg_config
    PG_MAJOR=$("$PG_CONFIG" --version | sed -E 's/^PostgreSQL ([0-9]+).*/\1/')
    ((PG_MAJOR >= 15 && PG_MAJOR <= 18)) || die "csvfdw needs PostgreSQL 15 to 18, and $PG_CONFIG is $PG_MAJOR"
    PG_FEATURES=(--no-default-features --features "pg$PG_MAJOR")
}

# Runs cargo in the checkout with pgrx pointed at PG_CONFIG, leaving ~/.pgrx alone. pgrx regenerates
# its bindings whenever its config.toml is touched, so each pg_config has one, written once.
cargo_pg() {
    local home
    home=$TARGET/pgrx/pg$PG_MAJOR-$(cksum <<<"$PG_CONFIG" | cut -d' ' -f1)
    if [[ ! -f $home/config.toml ]]; then
        mkdir -p "$home"
        printf "[configs]\npg%s = '%s'\n" "$PG_MAJOR" "$PG_CONFIG" >"$home/config.toml"
    fi
    (
        cd "$ROOT"
        # RUSTFLAGS would displace a linker flag of cargo-pgrx's, and could tie the library to this CPU.
        unset RUSTFLAGS PGRX_PG_CONFIG_PATH
        CARGO_TARGET_DIR=$TARGET PGRX_HOME=$home C_INCLUDE_PATH=$ROOT/scripts/include cargo "$@"
    )
}

# Makes SCRATCH, a folder that the server's user can enter. On exit, the server in it stops and it goes.
make_scratch() {
    SCRATCH=$(mktemp -d -t csvfdw.XXXXXX)
    chmod 755 "$SCRATCH"
    trap '"$ROOT/scripts/server" stop "$SCRATCH" || true; rm -rf "$SCRATCH"' EXIT
}

# Installs csvfdw in SCRATCH with the given build flags, starts a server there and points clients at it.
start_scratch_server() {
    local exports
    "$ROOT/scripts/server" install "$SCRATCH" "$@"
    exports=$("$ROOT/scripts/server" start "$SCRATCH")
    eval "$exports"
}

build_package() {
    find_package
    rm -rf "$PACKAGE"
    cargo_pg pgrx package --pg-config "$PG_CONFIG" "${PG_FEATURES[@]}" --out-dir "$PACKAGE"
    find_package
}

# A built release is in the folder PACKAGE, as LIBRARY and the SQL and control files SCRIPTS.
find_package() {
    PACKAGE=$TARGET/package/pg$PG_MAJOR
    LIBRARY=$PACKAGE$("$PG_CONFIG" --pkglibdir)/csvfdw.so
    SCRIPTS=("$PACKAGE$("$PG_CONFIG" --sharedir)"/extension/*)
}

# Splits a string into the array WORDS. Quotes group, and nothing else is special, so `a|b` is a word.
split_words() {
    mapfile -d '' WORDS < <(xargs -r printf '%s\0' <<<"$1")
    wait $!
}
