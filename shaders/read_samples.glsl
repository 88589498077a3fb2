// Copies a multisampled image to rows. The including shader defines `fetch`.
layout(local_size_x = 8, local_size_y = 8) in;

// An invocation writes whole dwords, so it takes several elements if they are smaller.
void main() {
    uvec3 id = gl_GlobalInvocationID;
    uint count = max(4 / samples.element_bytes, 1);
    uvec2 first = uvec2(id.x * count, id.y);
    if (any(greaterThanEqual(first, samples.extent))) return;
    uvec4 words = uvec4(0);
    for (uint x = 0; x < min(count, samples.extent.x - first.x); x++) {
        words |= fetch(ivec2(first.x + x, first.y), image_sample(id.z)) << (x * samples.element_bytes * 8);
    }
    store_words(sample_address(first, id.z), samples.element_bytes, words);
}
