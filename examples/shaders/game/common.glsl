// What every shader of the game sees. `world.rs` has the same structures, and `bindings.rs` the same numbers.
#extension GL_EXT_samplerless_texture_functions : require
#extension GL_EXT_nonuniform_qualifier : enable

const uint MAX_LIGHTS = 256;
const float NEAR = 0.5, FAR = 300.0;
const vec3 SUN = vec3(0.48, 0.8, 0.36);

struct Object { vec4 place; vec4 tint; uint material; uint mesh; uint batch; uint unused; };
struct Light { vec4 place; vec4 colour; };

layout(binding = 0, row_major) uniform Frame {
    mat4 views[4]; // The camera's, then each cascade's.
    vec4 eye, right, up, forward; // `right` and `up` reach the picture's edge at a distance of one.
    float time;
    uint light_count;
    Light lights[MAX_LIGHTS];
};
layout(binding = 1) readonly buffer Objects { Object objects[]; };
layout(binding = 4) uniform sampler repeating;
layout(binding = 5) uniform sampler clamping;
layout(binding = 6) uniform samplerShadow comparing;
layout(push_constant) uniform Draw { uvec4 draw; };

float distance_of(float depth) { return NEAR * FAR / (FAR - depth * (FAR - NEAR)); }
float luma(vec3 colour) { return dot(colour, vec3(0.299, 0.587, 0.114)); }
