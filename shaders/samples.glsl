// One layer of a multisampled image, with each sample as a plane of rows. `Samples` in
// surface/passes.rs fills this in.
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
    // The image's sample for each plane, four bits each.
    uint order;
} samples;

int image_sample(uint plane) {
    return int(field(samples.order, 4 * plane, 4));
}

// The depth that an element stands for.
float depth_of(uint bits) {
    return samples.depth_scale == 0.0 ? uintBitsToFloat(bits) : fraction(float(bits & 0xffffff), samples.depth_scale);
}

uint64_t sample_address(uvec2 at, uint index) {
    return samples.rows + ((index * samples.extent.y + at.y) * samples.row_bytes + at.x * samples.element_bytes);
}

uvec4 element_at(vec2 pixel, uint plane) {
    // Helper invocations can lie past the last row and column.
    return load_element(sample_address(min(uvec2(pixel), samples.extent - 1), plane), samples.element_bytes);
}
