#!/usr/bin/env bash
# Usage: tests/search/plugins/install.sh BUILD
# Installs a finished build, moves the tree, and uses it from another folder as a stranger would:
# with pkg-config alone.
set -euo pipefail
trap 'echo "install.sh: line $LINENO failed: $BASH_COMMAND" >&2' ERR

source_dir=$(realpath "$(dirname "$0")/../../..")
build=$(realpath "$1")
scratch=$(realpath "$(mktemp -d)")
trap 'rm -rf "$scratch"' EXIT

# refused WORDS COMMAND...: the command must fail, and say WORDS.
refused() {
    if "${@:2}" >refusal.txt 2>&1; then return 1; fi
    grep -F -- "$1" refusal.txt
}

# fenced LANGUAGE PAGE: the blocks of that language in a page of the manual.
fenced() {
    awk -v fence="\`\`\`$1" '/^```/ { inside = $0 == fence; next } inside' \
        "$source_dir/docs/$2"
}

search() {
    adanet search iris.csv --target species --folds 2 --iterations 2 --set epochs=5 --quiet "$@"
}

echo "== Installing"
meson install -C "$build" --no-rebuild --quiet --destdir "$scratch/stage"
staged=$(find "$scratch/stage" -type f -path '*/bin/adanet')
tree=$scratch/moved
mv "${staged%/bin/adanet}" "$tree"
unset LD_LIBRARY_PATH ADANET_PLUGIN_PATH
PATH=$tree/bin:$PATH
PKG_CONFIG_PATH=$(dirname "$(find "$tree" -name adanet.pc)")${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}
export PKG_CONFIG_PATH
read -ra cflags < <(pkg-config --cflags adanet)
read -ra libs < <(pkg-config --libs adanet)
read -ra static_libs < <(pkg-config --static --libs adanet)
libdir=$(realpath "$(pkg-config --variable=libdir adanet)")
plugindir=$(pkg-config --variable=plugindir adanet)
strict=(-Wall -Wextra -Wpedantic -Werror "${cflags[@]}")

mkdir "$scratch/work"
cd "$scratch/work"
cp "$source_dir"/examples/{data/iris.csv,plugins/*.c,library/circle.c} .

echo "== The tree"
[[ $(cd "$tree/include" && echo adanet/*) == "adanet/adanet.h adanet/plugin.h" ]]
[[ -f $tree/share/man/man1/adanet.1 && -f $tree/share/bash-completion/completions/adanet ]]
[[ $(objdump -p "$libdir/libadanet.so") =~ SONAME\ +libadanet\.so\.0 ]]
[[ $(ldd "$tree/bin/adanet") =~ libadanet\.so\.0\ =\>\ ([^ ]+) ]]
[[ $(realpath "${BASH_REMATCH[1]}") == "$libdir"/* ]]

echo "== Both libraries show what adanet.h declares, and nothing else"
grep -oP '^ADANET_API .*?\K\badanet_\w+(?=\()' "$tree/include/adanet/adanet.h" | sort >declared.txt
nm -D --defined-only "$libdir/libadanet.so" | awk '{ print $3 }' | sort | diff declared.txt -
nm -g --defined-only "$libdir/libadanet.a" | awk 'NF == 3 { print $3 }' | sort | diff declared.txt -

echo "== The built-in generators need no private header and no private symbol"
cp -r "$source_dir/subnetworks/generators" .
rm generators/builtin.[ch]
mkdir -p own/subnetworks
ln -s ../../generators own/subnetworks/generators
cc -std=c11 -shared -fPIC "${strict[@]}" -Iown generators/{,auto/,auto/kinds/}*.c \
    -Wl,--no-undefined -lm -o builtins.so

echo "== The tutorial"
fenced c plugins.md >ladder.c
cc -std=c99 -fsyntax-only "${strict[@]}" ladder.c
fenced sh plugins.md >tutorial.sh
bash -e tutorial.sh
adanet leaderboard iris-species.adanet --csv | grep t1_variant

echo "== The library's manual, on the tutorial's model"
fenced c library.md >program.c
fenced sh library.md | bash -e
rm ladder.so
[[ $(./a.out) == *setosa ]]

echo "== A new plugin, built by the command in its comment, searches and is then not needed"
adanet plugin new mine | grep -F -- "-I$tree/include mine.c"
sed -n 's/^ \* *\(cc .*\)/\1/p' mine.c | bash -e
refused "no generator 'mine'" search --generator mine --out by_name
search --generator ./mine.so --out by_path
mv mine.so "$plugindir"
search --generator mine --out by_name
cmp by_path/model.safetensors by_name/model.safetensors
adanet predict by_name iris.csv -o before.csv
rm "$plugindir/mine.so"
adanet predict by_name iris.csv -o after.csv
cmp before.csv after.csv
[[ $(wc -l <after.csv) == 151 ]]

echo "== A plugin in C++"
c++ -x c++ -std=c++11 -shared -fPIC "${strict[@]}" -include adanet/adanet.h \
    residual.c -o residual.so
ADANET_PLUGIN_PATH=$PWD search --generator residual --out residual
adanet leaderboard residual --csv | grep t1_resnet_2_linked

echo "== A program, linked both ways"
cc -std=c99 "${strict[@]}" circle.c "${libs[@]}" -o circle
cc "${cflags[@]}" circle.c "${static_libs[@]/#-ladanet/-l:libadanet.a}" -o circle_static
[[ $(ldd circle_static) != *libadanet* ]]
for program in circle circle_static; do
    "./$program" "$program.adanet" >output.txt 2>progress.txt
    grep -F '"event":"iteration"' progress.txt
    grep -Fx '(0.1, -0.2) is inside' output.txt
    grep -Fx '(0.9, 0.8) is outside' output.txt
done

echo "== The first release's plugins and program, built from its own headers"
mkdir released
tar -xf "$source_dir/tests/fixtures/v1/programs.tar.gz" -C released
for plugin in released/examples/plugins/*.c; do
    cc -shared -fPIC -Ireleased "$plugin" -lm -o released/plugin.so
    search --generator released/plugin.so --out released/run --overwrite
done
cc -Ireleased released/examples/library/circle.c "${libs[@]}" -o released/circle
released/circle released/circle.adanet >output.txt 2>progress.txt
grep -Fx '(0.1, -0.2) is inside' output.txt

echo "== A statically linked program finds the plugins of the tree that it is installed in"
cc -shared -fPIC "${strict[@]}" minimal.c -o "$plugindir/minimal.so"
cat >finder.c <<'END'
#include <adanet/adanet.h>
#include <stdio.h>

int main(void)
{
    char *json;
    adanet_error err;
    adanet_status status = adanet_generator_check("minimal", NULL, NULL, NULL, &json, &err);
    puts(status == ADANET_OK ? "found" : err.message);
    return status;
}
END
cc "${cflags[@]}" finder.c "${static_libs[@]/#-ladanet/-l:libadanet.a}" -o finder
refused "no generator 'minimal'" ./finder
mv finder "$tree/bin"
finder
