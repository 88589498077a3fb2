#!/bin/sh
# Compiles the shaders into spirv/. The results are committed, so that building Puck needs no shader compiler.
set -eu
cd "$(dirname "$0")"
export LC_ALL=C
for source in *.comp *.vert *.frag; do
    glslangValidator --quiet --target-env vulkan1.2 -g0 -o "spirv/$source.spv" "$source"
    spirv-opt -O --target-env=vulkan1.2 -o "spirv/$source.spv" "spirv/$source.spv"
done
sha256sum -- *.glsl *.comp *.vert *.frag spirv/*.spv > spirv/sums
