#version 460
// Covers the cleared tiles of one layer of a depth or stencil image.
#extension GL_GOOGLE_include_directive : require
#include "keys.glsl"

void main() {
    uvec4 shape = rules().shape;
    // Helper invocations can lie past the last row and column.
    uvec2 at = min(uvec2(gl_FragCoord.xy), halves(placement.extent) - 1), size = piece_shift(shape);
    uint index = meaning_at(shape, uvec4(at >> size << size, 0, 0));
    if (index == NOT_CLEARED) discard;
    gl_FragDepth = index == DEPTH_FAR ? rules().depths.y : rules().depths.x;
}
