//! Pipeline libraries on the frontend's device.

use puck_gpu::Feature;

use super::*;
use crate::pipelines::Sum;

#[test]
fn pipelines_are_linked_only_if_the_frontend_enabled_libraries() {
    let cached_whole = Feature::PipelineCreationCacheControl;
    for (left_out, linked) in [(&[cached_whole][..], 1), (&[Feature::GraphicsPipelineLibrary], 0)] {
        let frontend = Frontend::new(left_out);
        let mut config = on(&frontend);
        config.compiling.link = Some(true);
        assert_eq!(Sum::new(config).add(&[1]).check().pipelines.linked, linked);
    }
}
