#!/bin/sh
# Compiles the shaders into the packages that use them. The results are committed, so that building Puck
# needs no shader compiler.
set -eu
cd "$(dirname "$0")"
export LC_ALL=C
spirv=../crates/vulkan/spirv window=../examples/window/shaders

compile() {
    glslangValidator --quiet --target-env vulkan1.2 -g0 -o "$2" "$1"
    spirv-opt -O --target-env=vulkan1.2 -o "$2" "$2"
}

for source in *.comp *.vert *.frag; do
    compile "$source" "$spirv/$source.spv"
done
for source in "$window"/*.vert "$window"/*.frag; do
    compile "$source" "$source.spv"
done
sha256sum -- *.glsl *.comp *.vert *.frag "$spirv"/*.spv "$window"/* > sums
