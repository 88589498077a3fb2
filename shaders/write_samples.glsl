// Copies rows to a multisampled image, one sample for each instance.
#include "samples.glsl"

layout(location = 0) flat in uint instance;

uvec4 element() {
    gl_SampleMask[0] = 1 << image_sample(instance);
    return element_at(gl_FragCoord.xy, instance);
}
