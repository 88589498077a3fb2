// Copies rows to a multisampled image, one sample for each instance.
#include "samples.glsl"

layout(location = 0) flat in uint instance;

uvec4 element() {
    gl_SampleMask[0] = 1 << instance;
    // Helper invocations can lie past the last row and column.
    uvec2 at = min(uvec2(gl_FragCoord.xy), samples.extent - 1);
    return load_element(sample_address(at, instance), samples.element_bytes);
}
