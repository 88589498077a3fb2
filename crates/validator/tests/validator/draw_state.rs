//! Fixed-function state.

use puck_features::Feature;
use puck_validator::{DrawState, check_dispatch};

use crate::everything;

fn state(change: fn(&mut DrawState)) -> DrawState {
    let mut state = DrawState { viewports: 1, color_targets: 1, color_samples: 1, ..DrawState::default() };
    change(&mut state);
    state
}

#[test]
fn each_piece_of_state_needs_its_feature_and_no_other() {
    for (state, needed) in [
        (state(|s| s.dual_source_blend = true), "dualSrcBlend"),
        (state(|s| s.logic_op = true), "logicOp"),
        (state(|s| s.independent_blend = true), "independentBlend"),
        (state(|s| s.non_solid_fill = true), "fillModeNonSolid"),
        (state(|s| s.wide_lines = true), "wideLines"),
        (state(|s| s.depth_clamp = true), "depthClamp"),
        (state(|s| s.depth_clip_apart_from_clamp = true), "depthClipEnable"),
        (state(|s| s.negative_one_to_one = true), "depthClipControl"),
        (state(|s| s.depth_bounds = true), "depthBounds"),
        (state(|s| s.depth_bias_clamp = true), "depthBiasClamp"),
        (state(|s| s.provoking_vertex_last = true), "provokingVertexLast"),
        (state(|s| s.sample_shading = true), "sampleRateShading"),
        (state(|s| s.viewports = 2), "multiViewport"),
    ] {
        let refusals =
            Feature::ALL.iter().filter_map(|&feature| state.check(&everything().without(feature)).err());
        let [refusal] = &refusals.collect::<Vec<_>>()[..] else {
            panic!("{state:?} should need one feature")
        };
        assert!(
            refusal.to_string().ends_with(&format!(" needs {needed}, which is not enabled")),
            "{refusal}"
        );
    }
}

#[test]
fn state_past_a_limit_is_refused() {
    let refusal = |change| state(change).check(&everything()).unwrap_err().to_string();
    assert_eq!(
        refusal(|s| s.width = 16385),
        "the target's width is 16385, and the device's maxFramebufferWidth is 16384"
    );
    assert_eq!(refusal(|s| s.depth_samples = 16), "the device has no depth targets with 16 samples");
    assert_eq!(
        refusal(|s| (s.dual_source_blend, s.color_targets) = (true, 2)),
        "the dual-source target count is 2, and the device's maxFragmentDualSrcAttachments is 1"
    );
}

#[test]
fn a_dispatch_past_the_limit_is_refused() {
    check_dispatch([1 << 20, 65535, 1], &everything()).unwrap();
    assert_eq!(
        check_dispatch([1, 65536, 1], &everything()).unwrap_err().to_string(),
        "the workgroup count in Y is 65536, and the device's maxComputeWorkGroupCount[1] is 65535"
    );
}
