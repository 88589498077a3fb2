#version 460
// Fills the cleared tiles of one layer of a colour image in place. An invocation takes a column of a tile.
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_samplerless_texture_functions : require
#include "keys.glsl"

layout(local_size_x = 64) in;

layout(binding = 0) uniform utexture2D source;
layout(binding = 1) uniform writeonly uimage2D target;

void main() {
    uvec4 shape = rules().shape;
    uvec2 extent = halves(placement.extent), size = piece_shift(shape);
    uvec2 at = uvec2(gl_GlobalInvocationID.x, gl_GlobalInvocationID.y << size.y);
    if (at.x >= extent.x) return;
    uint index = meaning_at(shape, uvec4(at >> size << size, 0, 0));
    if (index == NOT_CLEARED) return;
    uvec2 first = at >> shape.yz << shape.yz;
    uvec4 value = index == FIRST_PIXEL ? texelFetch(source, ivec2(first), 0) : rules().values[index];
    // Others are reading the first pixel.
    uint y = index == FIRST_PIXEL && at == first ? at.y + 1 : at.y;
    for (; y < min(at.y + (1u << size.y), extent.y); y++) imageStore(target, ivec2(at.x, y), value);
}
