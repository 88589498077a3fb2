#version 460
// Finds where each maker's primitives go, and writes the indirect commands of each pass.
#extension GL_GOOGLE_include_directive : require
#include "passes.glsl"

layout(local_size_x = 64) in;

// `Plan` in geometry/passes.rs fills these in.
layout(push_constant) uniform Plan {
    Makers makers;
    uint64_t passes;
    // Counters that each primitive adds to, and how much it adds.
    uint64_t counters[2];
    uint amounts[2];
    uint maker_count;
    uint first_pass;
    uint pass_count;
    uint per_group;
    uint per_pass;
    uint parts;
    // The host vertices that are drawn for each workgroup.
    uint drawn;
} plan;

void main() {
    uint own = gl_GlobalInvocationID.x, groups = 0, primitives = 0;
    uvec2 window = (plan.first_pass + own + uvec2(0, 1)) * plan.per_pass, before = uvec2(0);
    for (uint maker = 0; maker < plan.maker_count; maker++) {
        if (maker == own) {
            plan.makers.at[own].first_group = groups;
            plan.makers.at[own].first_primitive = primitives;
        }
        uint made = plan.makers.at[maker].primitives, taken = (made + plan.per_group - 1) / plan.per_group;
        before += min((clamp(window, groups, groups + taken) - groups) * plan.per_group, made);
        groups += taken;
        primitives += made;
    }
    if (own < plan.pass_count) {
        Pass pass = Pass(plan.passes + own * PASS_BYTES);
        uint taken = clamp(groups, window.x, window.y) - window.x;
        pass.listing = uvec3((taken * plan.per_group + LISTED_AT_ONCE - 1) / LISTED_AT_ONCE, 1, 1);
        pass.all_groups = groups;
        pass.dispatch = uvec3(taken * plan.parts, 1, 1);
        pass.primitives = before.y - before.x;
        pass.draw = uvec4(taken * plan.drawn, 1, 0, 0);
        pass.first_instance = 0;
        pass.first_primitive = before.x;
        pass.groups = taken;
        pass.first_group = window.x;
    }
    if (own == 0 && plan.first_pass == 0) {
        add_to_counter(plan.counters[0], uint64_t(primitives) * plan.amounts[0]);
        add_to_counter(plan.counters[1], uint64_t(primitives) * plan.amounts[1]);
    }
}
