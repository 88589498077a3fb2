//! Pipeline libraries, and the optimised pipelines that follow them.

use puck_gpu::Feature;

use super::*;

fn linking(without: &[Feature]) -> Sum {
    let compiling = Compiling { link: Some(true), ..Compiling::default() };
    Sum::new(Config { compiling, without: without.to_vec(), ..config(Guest::Navi21) })
}

#[test]
fn a_linked_pipeline_that_is_used_again_gives_way_to_an_optimised_one() {
    // With this feature, a driver's own cache could have the whole pipelines already.
    let mut sum = linking(&[Feature::PipelineCreationCacheControl]);
    let counts =
        |report: Report| (report.pipelines_created, report.pipelines.linked, report.pipelines.optimised);
    assert_eq!(counts(sum.add(&[1, 2, 3]).check()), (3, 3, 0));
    sum.add(&[2, 3]).check();
    sum.machine.gpu.finish_compiling().unwrap();
    assert_eq!(counts(sum.add(&[3, 1, 2]).check()), (3, 3, 2));
}

#[test]
fn asking_the_driver_for_a_pipeline_that_it_lacks_does_no_harm() {
    assert_eq!(linking(&[]).add(&[1, 2]).check().pipelines_created, 2);
}

#[test]
fn nothing_is_linked_without_the_feature() {
    assert_eq!(linking(&[Feature::GraphicsPipelineLibrary]).add(&[1]).check().pipelines.linked, 0);
}
