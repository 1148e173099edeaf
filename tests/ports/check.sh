#!/usr/bin/env bash
# Builds libflow for other targets, and runs its tests there.
#
#     check.sh BUILD_FOLDER [PORT...]
#
# A port is TARGET-COMPILER-LEVEL: musl or aarch64; gcc12, clang14 or clang19; O0, or O3 with -flto.
# By default each target meets both levels and both makes of compiler.
set -uo pipefail
shopt -s extglob
default_ports=(musl-gcc12-O3 musl-clang14-O0 aarch64-gcc12-O0 aarch64-clang19-O3)

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
builds=$(realpath -m "${1:?give a build folder}")
shift
ports=("${@:-${default_ports[@]}}")
jobs=${JOBS:-$(nproc)}
unset "${!CK_@}" MAKEFLAGS MAKELEVEL CPPFLAGS LDFLAGS PKG_CONFIG_PATH

# shellcheck source=tools/packages.sh
. "$top/tools/packages.sh"

require_tools() {
    local target compiler
    IFS=- read -r target compiler _ <<<"$1"
    if [[ $target == musl ]]; then
        require musl-tools command -v musl-gcc
    else
        require gcc-aarch64-linux-gnu command -v aarch64-linux-gnu-gcc-12
        require libc6-dev-arm64-cross test -e /usr/aarch64-linux-gnu/include/stdio.h
        require qemu-user command -v qemu-aarch64
    fi
    if [[ $compiler == clang* ]]; then
        require "clang-${compiler#clang}" command -v "clang-${compiler#clang}"
        require "lld-${compiler#clang}" command -v "ld.lld-${compiler#clang}"
        require "llvm-${compiler#clang}" command -v "llvm-ar-${compiler#clang}"
    fi
}

# Sets `host`, and exports the tools of the compiler $2 for the target $1.
choose_tools() {
    local version=${2//[a-z]/} musl
    musl=$(uname -m)-linux-musl
    [[ $1 == musl ]] && host=$musl || host=aarch64-linux-gnu
    case $1-$2 in
    musl-gcc*) CC="env REALGCC=gcc-$version musl-gcc" ;;
    aarch64-gcc*) CC=$host-gcc-$version ;;
    musl-clang*) CC="clang-$version --target=$host -nostdlibinc -idirafter /usr/include/$host \
-B/usr/lib/$host -L/usr/lib/$host" ;;
    aarch64-clang*) CC="clang-$version --target=$host" ;;
    esac
    if [[ $2 == clang* ]]; then
        CC+=" -fuse-ld=lld -Qunused-arguments"
        AR=llvm-ar-$version RANLIB=llvm-ranlib-$version
    else
        [[ $1 == musl ]] && AR=gcc-ar-$version || AR=$host-gcc-ar-$version
        RANLIB=${AR/-ar-/-ranlib-}
    fi
    export CC AR RANLIB
}

# ---- Check and zlib, which Debian does not build for musl ----

# Unpacks Debian's source of the package $1 as $builds/sources/$1, leaving apt's own lists alone.
fetch_source() {
    local dir=$builds/sources
    [[ -d $dir/$1 ]] && return
    local apt=(apt-get -qq -o "Dir::Etc::SourceList=$dir/apt.list" -o Dir::Etc::SourceParts=-
        -o "Dir::State::Lists=$dir/lists" -o "Dir::Cache=$dir/cache")
    if [[ ! -d $dir/lists ]]; then
        mkdir -p "$dir/lists/partial" "$dir/cache"
        # shellcheck disable=SC2016 # apt fills these in
        apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) main' 'Label: Debian' |
            sort -u >"$dir/apt.list"
    fi
    "${apt[@]}" update
    (cd "$dir" && "${apt[@]}" source --download-only "$1")
    mkdir -p "$dir/unpacked"
    tar -C "$dir/unpacked" --strip-components=1 -xf "$dir/$1"_*.orig.tar.@(gz|xz|bz2)
    mv "$dir/unpacked" "$dir/$1"
}

# Installs both in $prefix, for the target $1.
build_libraries() (
    [[ -e $prefix/lib/pkgconfig/zlib.pc ]] && return
    choose_tools "$1" gcc12
    export CFLAGS='-O1 -fPIC'
    fetch_source check
    fetch_source zlib
    [[ -x $builds/sources/check/configure ]] || autoreconf -i "$builds/sources/check"
    mkdir -p "$prefix/check" "$prefix/zlib"
    cd "$prefix/check"
    "$builds/sources/check/configure" -q --host="$host" --prefix="$prefix" --disable-shared \
        --disable-subunit --disable-build-docs
    make -s -j"$jobs" install SUBDIRS='lib src .'
    cd "$prefix/zlib"
    "$builds/sources/zlib/configure" --static --prefix="$prefix"
    make -s -j"$jobs" install
)

# ---- A port ----

# Moves each new program aside for a script that emulates it, so that the tests run as they are.
emulate_programs() {
    local program
    while read -r program; do
        [[ $(head -c 4 "$program") == $'\x7fELF' ]] || continue
        mv "$program" "$program.elf"
        printf '#!/bin/sh\nexec qemu-aarch64 -L /usr/%s "%s.elf" "$@"\n' "$host" "$program" >"$program"
        chmod +x "$program"
        touch -r "$program.elf" "$program"
    done < <(find "$PWD"/{bench,examples,tests} -type f -executable ! -name '*.elf')
}

check_port() {
    local target compiler level flags=-O0
    IFS=- read -r target compiler level <<<"$1"
    [[ $level == O3 ]] && flags='-O3 -flto'
    prefix=$builds/$target
    build_libraries "$target" >/dev/null
    choose_tools "$target" "$compiler"
    mkdir -p "$builds/$1"
    cd "$builds/$1"
    # Linking, GCC warns of copies of 8 bytes into an int, on paths that only other types take.
    [[ -e Makefile ]] || PKG_CONFIG_LIBDIR=$prefix/lib/pkgconfig "$top/configure" -q \
        --host="$host" --disable-shared --enable-werror CFLAGS="$flags" LDFLAGS=-w \
        CPPFLAGS="-isystem $prefix/include"
    make -s -j"$jobs" check TESTS= >/dev/null
    if [[ $target == aarch64 ]]; then
        emulate_programs
        export FLOW_TEST_EMULATED=1 CK_TIMEOUT_MULTIPLIER=5
    fi
    VERBOSE=1 make -s -j"$jobs" check
}

require_build_tools "$top"
require_test_tools
for port in "${ports[@]}"; do
    [[ $port =~ ^(musl|aarch64)-(gcc12|clang14|clang19)-O[03]$ ]] ||
        { echo "$port is no port: name one like ${default_ports[0]}" >&2; exit 2; }
    require_tools "$port"
done
install_missing && mkdir -p "$builds" || exit

summary='' failed=0
for port in "${ports[@]}"; do
    echo "==== $port"
    began=$SECONDS
    # Not in a condition, where the shell would ignore -e.
    (set -e; check_port "$port")
    status=$?
    if ((status == 0)); then outcome=ok; else outcome=FAILED failed=1; fi
    summary+=$(printf '%-20s %-6s %4d s' "$port" "$outcome" $((SECONDS - began)))$'\n'
done
printf '====\n%s' "$summary"
exit "$failed"
