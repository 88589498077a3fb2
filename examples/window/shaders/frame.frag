#version 450
// A display ignores alpha, and guests leave anything there.

layout(binding = 0) uniform sampler2D frame;
layout(location = 0) in vec2 place;
layout(location = 0) out vec4 color;

void main() {
    color = vec4(textureLod(frame, place, 0.0).rgb, 1.0);
}
