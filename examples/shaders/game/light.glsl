// Tiled deferred lighting: a workgroup finds the lights that reach its pixels, then shades them.
layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 7, rgba16f) writeonly uniform image2D lit;
layout(binding = ALBEDO) uniform texture2D albedos;
layout(binding = NORMAL) uniform texture2D normals;
layout(binding = SURFACE) uniform texture2D surfaces;
layout(binding = DEPTH) uniform texture2D depths;
layout(binding = SHADOW0) uniform texture2D shadow0;
layout(binding = SHADOW1) uniform texture2D shadow1;
layout(binding = SHADOW2) uniform texture2D shadow2;

shared uint nearest, farthest, reaching[MAX_LIGHTS / 32];

vec3 ray(vec2 pixel) {
    vec2 at = 2.0 * pixel / vec2(imageSize(lit)) - 1.0;
    return forward.xyz + at.x * right.xyz - at.y * up.xyz;
}

float filtered(texture2D map, vec3 at) {
    vec2 texel = 1.0 / vec2(textureSize(map, 0));
    float sum = 0.0;
    for (int i = 0; i < 4; i++) {
        vec2 offset = (vec2(i & 1, i >> 1) - 0.5) * texel;
        sum += textureLod(sampler2DShadow(map, comparing), vec3(0.5 + 0.5 * at.xy + offset, at.z - 0.002), 0.0);
    }
    return sum / 4.0;
}

float sunlight(vec3 world) {
    for (int cascade = 0; cascade < 3; cascade++) {
        vec3 at = (views[1 + cascade] * vec4(world, 1)).xyz;
        if (max(abs(at.x), abs(at.y)) > 0.97) continue;
        return cascade == 0 ? filtered(shadow0, at) : cascade == 1 ? filtered(shadow1, at) : filtered(shadow2, at);
    }
    return 1.0;
}

vec3 reflected(vec3 albedo, vec2 surface, vec3 n, vec3 v, vec3 l) {
    vec3 h = normalize(v + l);
    float a = surface.x * surface.x, nl = max(dot(n, l), 0.0), nv = max(dot(n, v), 0.05), nh = max(dot(n, h), 0.0);
    float d = nh * nh * (a * a - 1.0) + 1.0;
    vec3 f0 = mix(vec3(0.04), albedo, surface.y), f = f0 + (1.0 - f0) * pow(1.0 - clamp(dot(v, h), 0.0, 1.0), 5.0);
    float visibility = 0.5 / mix(2.0 * nl * nv, nl + nv, a);
    return (albedo * (1.0 - 0.8 * surface.y) + f * visibility * a * a / (d * d)) * nl;
}

void find_lights(float distance) {
    uint me = gl_LocalInvocationIndex;
    if (me == 0) { nearest = ~0u; farthest = 0; }
    if (me < reaching.length()) reaching[me] = 0;
    barrier();
    atomicMin(nearest, floatBitsToUint(distance));
    atomicMax(farthest, floatBitsToUint(distance));
    barrier();
    if (me < light_count) {
        vec3 middle = ray(16.0 * vec2(gl_WorkGroupID.xy) + 8.0), to_light = lights[me].place.xyz - eye.xyz;
        float along = clamp(dot(to_light, middle) / dot(middle, middle), uintBitsToFloat(nearest), uintBitsToFloat(farthest));
        float spread = 2.0 * along * length(ray(16.0 * vec2(gl_WorkGroupID.xy)) - middle);
        if (length(to_light - along * middle) < lights[me].place.w + spread) atomicOr(reaching[me / 32], 1u << me % 32);
    }
    barrier();
}

void main() {
    ivec2 pixel = min(ivec2(gl_GlobalInvocationID.xy), imageSize(lit) - 1);
    float depth = texelFetch(depths, pixel, 0).x, distance = distance_of(depth);
    find_lights(distance);
    if (pixel != ivec2(gl_GlobalInvocationID.xy)) return;
    vec3 direction = ray(vec2(pixel) + 0.5), v = -normalize(direction);
    vec3 sky = mix(vec3(0.7, 0.5, 0.4), vec3(0.1, 0.2, 0.5), clamp(-4.0 * v.y, 0.0, 1.0)), colour = sky;
    if (depth < 1.0) {
        vec3 world = eye.xyz + distance * direction, albedo = texelFetch(albedos, pixel, 0).rgb;
        vec3 n = normalize(2.0 * texelFetch(normals, pixel, 0).xyz - 1.0), surface = texelFetch(surfaces, pixel, 0).xyz;
        colour = albedo * (vec3(0.12, 0.15, 0.22) + 5.0 * surface.z);
        colour += vec3(1.4, 1.2, 0.9) * sunlight(world + 0.15 * n) * reflected(albedo, surface.xy, n, v, SUN);
        for (uint word = 0; word < reaching.length(); word++) {
            for (uint bits = reaching[word]; bits != 0; bits &= bits - 1) {
                Light light = lights[32 * word + findLSB(bits)];
                vec3 l = light.place.xyz - world;
                float reach = max(1.0 - dot(l, l) / (light.place.w * light.place.w), 0.0);
                colour += light.colour.rgb * reach * reach * reflected(albedo, surface.xy, n, v, normalize(l));
            }
        }
        colour = mix(sky, colour, exp(-0.004 * distance));
    }
    imageStore(lit, pixel, vec4(min(colour, 16.0), 1));
}
