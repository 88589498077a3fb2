//! Refusals and faults, from the growth of the GPU's tallies.

use puck_gpu::Feature;
use rustc_hash::FxHashMap;

use crate::frame::Trouble;

/// What was counted between two looks.
pub(super) fn since(old: &[(String, u64)], new: &[(String, u64)]) -> Vec<Trouble> {
    let old: FxHashMap<&str, u64> = old.iter().map(|(cause, count)| (&**cause, *count)).collect();
    let grown = new.iter().filter_map(|(cause, count)| {
        let count = count.checked_sub(old.get(&**cause).copied().unwrap_or(0)).filter(|&more| more != 0)?;
        Some(Trouble { cause: cause.clone(), count, lifted_by: None })
    });
    grown.collect()
}

/// The same, with what would lift each.
pub(super) fn refusals(old: &[(String, u64)], new: &[(String, u64)]) -> Vec<Trouble> {
    since(old, new).into_iter().map(|it| Trouble { lifted_by: lifted_by(&it.cause), ..it }).collect()
}

/// A refusal names the feature or the limit that is lacking, as Vulkan spells it.
fn lifted_by(cause: &str) -> Option<String> {
    let is_limit = |word: &str| {
        ["max", "framebuffer"].iter().any(|start| word.starts_with(start))
            && word.contains(char::is_uppercase)
    };
    let mut words = cause.split([' ', ',', '(', ')']);
    let named =
        words.find(|&word| Feature::ALL.iter().any(|feature| feature.name() == word) || is_limit(word));
    let subgroups = cause.contains("subgroup operations").then(|| Feature::Subgroups.name());
    named.or(subgroups).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_limit_lifts_a_refusal_as_a_feature_does() {
        for (cause, lifted_by) in [
            (
                "a logic operation needs logicOp, which is not enabled (register 0x202 = 0x00660010)",
                Some("logicOp"),
            ),
            (
                "the device has no images of 8 samples (framebuffer*SampleCounts)",
                Some("framebuffer*SampleCounts"),
            ),
            ("a minimum or maximum blend with a factor other than one is not supported", None),
        ] {
            assert_eq!(super::lifted_by(cause).as_deref(), lifted_by);
        }
    }
}
