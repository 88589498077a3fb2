#version 460
// Finds where each maker's primitives go, and writes the indirect commands of each pass. It is one workgroup.
#extension GL_GOOGLE_include_directive : require
#include "passes.glsl"

// `Plan` in geometry/passes.rs fills these in.
layout(push_constant) uniform Plan {
    Makers makers;
    uint64_t passes;
    // Counters that each primitive adds to, and how much it adds.
    uint64_t counters[2];
    uint amounts[2];
    uint maker_count;
    uint elements;
    uint padding;
    uint first_pass;
    uint pass_count;
    uint per_group;
    uint per_pass;
    uint parts;
    // The host vertices that are drawn for each group or, if vertices are shared, for each primitive.
    uint drawn;
    bool shares;
} plan;

// The groups and the primitives before each maker, and after the last.
const uint MOST_MAKERS = 1024;
shared uvec2 before[MOST_MAKERS + 1];

uint primitives_before(uint group) {
    uint maker = 0;
    for (uint step = 1u << findMSB(plan.maker_count); step != 0; step >>= 1) {
        uint next = min(maker + step, plan.maker_count - 1);
        if (before[next].x <= group) maker = next;
    }
    if (group == before[maker + 1].x) return before[maker + 1].y;
    uint place = (group - before[maker].x) * plan.per_group;
    Starts starts = starts_of(plan.makers, plan.maker_count, plan.elements, maker);
    return before[maker].y + (place == 0 ? 0 : find_place(starts, plan.elements, plan.padding, place).earlier);
}

void write_pass(uint index, uint all_groups) {
    uvec2 window = min((plan.first_pass + index + uvec2(0, 1)) * plan.per_pass, all_groups);
    uint groups = window.y - window.x, first = primitives_before(window.x);
    uint primitives = primitives_before(window.y) - first;
    Pass pass = Pass(plan.passes + index * PASS_BYTES);
    pass.listing = uvec3(plan.shares ? groups : (groups * plan.per_group + THREADS - 1) / THREADS, 1, 1);
    pass.all_groups = all_groups;
    pass.dispatch = uvec3(groups * plan.parts, 1, 1);
    pass.first_primitive = first;
    pass.draw = uvec4((plan.shares ? primitives : groups) * plan.drawn, 1, 0, 0);
    pass.first_instance = 0;
    pass.first_group = window.x;
    pass.primitives = primitives;
    pass.instances = 1;
    pass.groups = groups;
}

void main() {
    uint own = gl_LocalInvocationIndex;
    uvec2 total = uvec2(0), more;
    for (uint first = 0; first < plan.maker_count; first += THREADS) {
        uint maker = first + own;
        Maker found = plan.makers.at[min(maker, plan.maker_count - 1)];
        uvec2 made = uvec2((found.places + plan.per_group - 1) / plan.per_group, found.primitives);
        uvec2 start = total + sum_before(made * uint(maker < plan.maker_count), more);
        total += more;
        if (maker < plan.maker_count) {
            before[maker] = start;
            plan.makers.at[maker].first_group = start.x;
            plan.makers.at[maker].first_primitive = start.y;
        }
    }
    if (own == 0) before[plan.maker_count] = total;
    barrier();
    for (uint index = own; index < plan.pass_count; index += THREADS) write_pass(index, total.x);
    if (own == 0 && plan.first_pass == 0) {
        add_to_counter(plan.counters[0], uint64_t(total.y) * plan.amounts[0]);
        add_to_counter(plan.counters[1], uint64_t(total.y) * plan.amounts[1]);
    }
}
