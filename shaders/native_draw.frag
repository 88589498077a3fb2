#version 460
// The native counterparts of the pixel shaders in the benchmark of draws: one samples, and the others add a constant.

layout(constant_id = 0) const uint NUMBER = 0;
layout(binding = 0) uniform texture2D image;
layout(binding = 1) uniform sampler filtering;

layout(location = 0) in vec4 color;
layout(location = 0) out float result;

void main() {
    result = color.r + (NUMBER == 0 ? textureLod(sampler2D(image, filtering), vec2(0.5), 0).r : float(NUMBER));
}
