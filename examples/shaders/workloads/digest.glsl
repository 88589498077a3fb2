// Each of 1,024 threads takes every 1,024th word. It adds their hashes, or if `turns` is zero keeps one of them.
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer Words { uint words[]; };
layout(binding = 1) writeonly buffer Digest { uint digest[]; };

void main() {
    uint own = gl_GlobalInvocationID.x, sum = 0, rows = words.length() / 1024;
    for (uint row = 0; row < rows; row++) sum += scramble(words[1024 * row + own] + row);
    digest[own] = turns != 0 ? sum : words[1024 * (scramble(own) % rows) + own];
}
