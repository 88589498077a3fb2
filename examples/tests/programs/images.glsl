// --groups 16
layout(local_size_x = 64) in;
void main() {
    uint i = gl_GlobalInvocationID.x;
    ivec2 at = ivec2(i % 32, i / 32) * 2;
    vec4 old = imageLoad(canvas, at), fetched = texelFetch(picture, at % 8, int(i & 1));
    imageStore(canvas, at, old.wzyx * 0.5 + fetched * 0.5);
    imageStore(canvas, at + ivec2(1, 0), textureLod(picture, vec2(at) / 50.0, 0.0));
    imageStore(canvas, at + ivec2(0, 1), textureGather(picture, (vec2(at) + 0.25) / 16.0, 2));
    imageStore(canvas, at + 1, textureLodOffset(picture, (vec2(at) + 0.5) / 16.0, 0.0, ivec2(-3, 5)));
    ivec2 sizes = textureSize(picture, int(gl_WorkGroupID.x % 5)) + imageSize(canvas) * 256;
    result[i] = sizes.x + sizes.y * 65536 + textureQueryLevels(picture);
}
