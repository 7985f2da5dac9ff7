# shellcheck shell=bash
# What .ci/run, tests/run, examples/run and benchmarks/run share. A "folder" here is a path such as
# tests/router or examples/minimal; .cmake/folders.cmake says how one states its needs.

set -euo pipefail
shopt -s nullglob inherit_errexit

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${SERIAL_ROUTER_CACHE:-$root/.cache}
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(getconf _NPROCESSORS_ONLN)}
export CCACHE_DEPEND=1 # A miss then costs no extra run of the preprocessor.

say() { printf '%s\n' "$*" >&2; }
fail() { say "$@"; exit 1; }
have() { command -v "$1" >/dev/null; }
join_with() { local IFS=$1; shift; printf '%s' "$*"; }

# Shows a command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || { say "$output"; return 1; }
}

# folders_of KIND...
folders_of() {
    local kind path
    for kind; do
        for path in "$root/$kind"/*/CMakeLists.txt "$root/$kind"/*.cpp; do
            path=${path#"$root/"}
            path=${path%/CMakeLists.txt}
            [[ $path == */support ]] || echo "${path%.cpp}"
        done
    done
}

# Prints a folder's CMakeLists.txt, if it has one.
recipe_of() { [[ ! -d $root/$1 ]] || cat "$root/$1/CMakeLists.txt"; }

# words_after KEYWORD FOLDER: the values of a keyword such as LABELS, one on each line.
words_after() {
    recipe_of "$2" | sed 's/#.*//' | tr -s ' \n' ' ' |
        { grep -oE "\\b$1( [a-z][a-z0-9_-]*)+" || true; } | cut -d' ' -f2- | tr ' ' '\n'
}

# needs_of FOLDER...: Debian packages, and `new-boost`.
needs_of() {
    local folder
    for folder; do
        recipe_of "$folder" | sed -n \
            -e '/serial_router::sqlite/a libsqlite3-dev' \
            -e '/serial_router::postgres/a libpq-dev postgresql' \
            -e '/serial_router::mysql/a new-boost libssl-dev mariadb-server' \
            -e '/serial_router::redis/a new-boost libssl-dev redis-server' \
            -e 's/^# needs: //p'
        # shellcheck disable=SC2046
        needs_of $(recipe_of "$folder" | sed -n 's/^serial_router_use_folder(\(.*\))$/\1/p')
    done | tr -s ' ' '\n' | sort -u
}

needs_new_boost() { [[ $(needs_of "$@") == *new-boost* ]]; }

is_installed() {
    have "$1" || [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
}

apt_get() {
    local as_root=()
    ((EUID == 0)) || as_root=(sudo)
    quietly "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get -y -o DPkg::Lock::Timeout=300 "$@"
}

# One source that is out of reach should not stop an installation from the others.
update_package_lists() {
    [[ ${package_lists_updated-} ]] || apt_get update || true
    package_lists_updated=yes
}

# install_packages PACKAGE...: installs those that are missing, and never removes another.
install_packages() {
    local package missing=()
    for package; do
        is_installed "$package" || missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0
    if ! have apt-get; then
        say "There is no apt here. If the build fails, install what Debian calls: ${missing[*]}"
        return 0
    fi
    say "Installing with apt: ${missing[*]}"
    update_package_lists
    apt_get install --no-install-recommends --no-remove "${missing[@]}"
}

# Succeeds if the compiler finds at least this BOOST_VERSION by itself.
has_boost() {
    printf '#include <boost/version.hpp>\n#if BOOST_VERSION < %s\n#error\n#endif\n' "$1" |
        "${CXX:-c++}" -E -x c++ - &>/dev/null
}

# provide_from_conda NAME SPEC: sets NAME_ROOT, unless it is set or there is no micromamba. CMake
# then downloads what it cannot find. Each package has a prefix of its own, because a prefix's
# include directory would bring along whatever else is in it.
provide_from_conda() {
    local variable=$1_ROOT prefix=$cache/${2/=/-}
    if [[ ${!variable-} ]] || ! have micromamba; then
        return 0
    fi
    if [[ ! -e $prefix/complete ]]; then
        say "Installing with micromamba, in $prefix: $2"
        rm -rf "$prefix"
        quietly micromamba create -y -p "$prefix" --override-channels -c conda-forge "$2" || return 0
        touch "$prefix/complete"
    fi
    export "$variable=$prefix"
}

provide_new_boost() { has_boost 109100 || provide_from_conda Boost libboost-devel=1.91; }

provide_distribution_boost() {
    if [[ ${Boost_ROOT-} ]] || has_boost 108100 || ! have apt-get; then
        return 0
    fi
    update_package_lists
    local package=libboost1.81-dev
    apt-cache show "$package" &>/dev/null || package=libboost-dev
    install_packages "$package" || say "Could not install $package, so CMake will download Boost."
}

# provide FOLDER...: installs what the folders need.
provide() {
    local packages
    mapfile -t packages < <(needs_of "$@" | grep -vx new-boost)
    [[ ${CXX-} ]] || packages+=(g++)
    have ninja || packages+=(ninja-build)
    install_packages cmake "${packages[@]}"
    if needs_new_boost "$@"; then provide_new_boost; else provide_distribution_boost; fi
    if [[ " $*" == *" tests/"* ]]; then
        provide_from_conda Catch2 catch2=3.5.4
    fi
}

# configure FLAGS FOLDER...: sets `tree` to a build tree for just those folders. CXXFLAGS follows
# FLAGS. Each combination of compiler, flags and Boost keeps a tree of its own.
configure() {
    local flags="$1 ${CXXFLAGS-}" kind folder names options=()
    shift
    provide "$@"
    for kind in tests examples benchmarks; do
        names=()
        for folder; do
            [[ $folder != "$kind"/* ]] || names+=("${folder#*/}")
        done
        options+=("-DSERIAL_ROUTER_${kind^^}=$(join_with ';' "${names[@]}")")
    done
    ! have ccache || options+=(-DCMAKE_CXX_COMPILER_LAUNCHER=ccache)
    ! have mold || options+=("-DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=mold ${LDFLAGS-}")

    tree=$cache/build/$(cksum <<<"$root ${CXX-} $flags ${Boost_ROOT-}" | cut -d' ' -f1)
    cmake -S "$root" -B "$tree" -G Ninja -DCMAKE_CXX_FLAGS="$flags" \
        -DCMAKE_EXPORT_COMPILE_COMMANDS=ON "${options[@]}" >&2
}

# build FLAGS FOLDER...
build() {
    configure "$@"
    cmake --build "$tree" -- -k 0 >&2
}
