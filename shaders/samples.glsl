// One layer of a multisampled image, with each sample as a plane of rows. `Samples` in
// surface/multisample.rs fills this in.
#include "memory.glsl"

layout(push_constant) uniform Samples {
    uint64_t rows;
    uvec2 extent;
    uint row_bytes;
    uint element_bytes;
    // The element that stands for a depth of one, or zero if depth is a float.
    float depth_scale;
    // The stencil bit that this draw sets.
    uint stencil_bit;
} samples;

uint64_t sample_address(uvec2 at, uint index) {
    return samples.rows + ((index * samples.extent.y + at.y) * samples.row_bytes + at.x * samples.element_bytes);
}
