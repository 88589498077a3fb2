#version 460
// Fills the tiles whose metadata key says that they are cleared. The blocks hold keys; the rows hold pixels.
#extension GL_GOOGLE_include_directive : require
#include "keys.glsl"

layout(local_size_x = 8, local_size_y = 8) in;

void main() {
    uvec4 shape = rules().shape;
    uvec2 extent = halves(placement.extent), size = piece_shift(shape);
    uvec4 at = uvec4(gl_GlobalInvocationID.xy << size, gl_GlobalInvocationID.z, 0);
    if (any(greaterThanEqual(at.xy, extent))) return;

    uint index = meaning_at(shape, at);
    if (index == NOT_CLEARED) return;
    uint bytes = 1u << element_shift();
    uvec4 value = index == FIRST_PIXEL
        ? load_element(row_address(uvec4(at.xy >> shape.yz << shape.yz, at.zw)), bytes)
        : rules().values[index % 8];
    if (bytes < 4) value.x = value.x * (bytes == 1 ? 0x01010101 : 0x00010001);
    if (bytes < 8) value.y = value.x;
    if (bytes < 16) value.zw = value.xy;

    uint width = min(bytes << size.x, placement.row_bytes - at.x * bytes);
    uint height = min(1u << size.y, extent.y - at.y);
    for (uint row = 0; row < height << sample_shift(); row++) {
        uvec4 line = at + uvec4(0, row >> sample_shift(), 0, row & low_bits(sample_shift()));
        uint64_t start = row_address(line), first_sample = row_address(uvec4(line.xyz, 0));
        for (uint byte = 0; byte < width; byte += 8) {
            uvec2 fill = (byte & 8) == 0 ? value.xy : value.zw;
            Bytes8(start + byte).value = index == FIRST_SAMPLE ? Bytes8(first_sample + byte).value : fill;
        }
    }
}
