//! Supported and enabled are two types, so that one cannot be taken for the other.

use serde::{Deserialize, Serialize};

use crate::{Feature, Features, Limits, Stage, SubgroupOperation, Subgroups};

/// What a physical device offers. Nothing may be used on the strength of this alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Supported {
    /// The features that could be enabled.
    pub features: Features,
    /// The device's limits.
    pub limits: Limits,
    /// The device's subgroup properties.
    pub subgroup: Subgroups,
}

/// Why a device cannot be created.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BelowFloor {
    /// The device lacks a feature of [`Feature::FLOOR`].
    #[error("the device lacks {0}, which Puck needs")]
    Unsupported(Feature),
    /// The user left out a feature of [`Feature::FLOOR`].
    #[error("{0} cannot be left disabled: Puck needs it")]
    LeftOut(Feature),
}

impl Supported {
    /// Chooses everything on offer but `without`. Device creation enables exactly the result.
    pub fn enable(&self, without: &[Feature]) -> Result<Enabled, BelowFloor> {
        for &feature in Feature::FLOOR {
            if !self.features.has(feature) {
                return Err(BelowFloor::Unsupported(feature));
            }
            if without.contains(&feature) {
                return Err(BelowFloor::LeftOut(feature));
            }
        }
        let all = Enabled { features: self.features, limits: self.limits, subgroup: self.subgroup };
        Ok(all.retain(|feature| !without.contains(&feature)))
    }
}

/// What a logical device was created with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Enabled {
    features: Features,
    /// The device's limits.
    pub limits: Limits,
    /// The device's subgroup properties. [`Enabled::subgroups`] says whether they may be used.
    pub subgroup: Subgroups,
}

impl Enabled {
    /// A current desktop GPU, 32 wide: what translation assumes when there is no device.
    pub fn typical() -> Self {
        let features = Feature::ALL.iter().copied().collect();
        let all = Self { features, limits: Limits::TYPICAL, subgroup: Subgroups::everywhere(32) };
        // Not every vendor has these.
        all.without(Feature::ShaderStencilExport)
            .without(Feature::ShaderDenormPreserveFloat32)
            .without(Feature::ShaderDenormPreserveFloat64)
            .without(Feature::ShaderDenormFlushToZeroFloat16)
            .without(Feature::ShaderDenormFlushToZeroFloat32)
            .without(Feature::ShaderDenormFlushToZeroFloat64)
    }

    /// Whether `feature` was enabled.
    pub const fn has(&self, feature: Feature) -> bool {
        self.features.has(feature)
    }

    /// Every feature that was enabled.
    pub const fn features(&self) -> Features {
        self.features
    }

    /// The same device with `feature`, and whatever rests on it, left disabled.
    #[must_use]
    pub fn without(self, feature: Feature) -> Self {
        self.retain(|other| other != feature)
    }

    /// Whether a draw can choose where in a pixel this many samples lie.
    pub const fn places_samples(&self, samples: u32) -> bool {
        self.has(Feature::SampleLocations) && self.limits.sample_location_counts & samples != 0
    }

    /// The subgroup width, if `stage` can vote, ballot and shuffle.
    pub fn subgroups(&self, stage: Stage) -> Option<u32> {
        use SubgroupOperation::{Ballot, Basic, Shuffle, Vote};
        let usable = [Basic, Vote, Ballot, Shuffle].into_iter().all(|op| self.subgroup_operation(stage, op));
        usable.then_some(self.subgroup.size)
    }

    /// Whether `stage` can exchange values within a quad.
    pub fn quad_operations(&self, stage: Stage) -> bool {
        self.subgroup_operation(stage, SubgroupOperation::Quad)
    }

    /// Whether `stage` may use a family of subgroup operations.
    pub fn subgroup_operation(&self, stage: Stage, operation: SubgroupOperation) -> bool {
        self.has(Feature::Subgroups) && self.subgroup.supports(stage, operation)
    }

    fn retain(self, wanted: impl Fn(Feature) -> bool) -> Self {
        let kept = |feature| self.has(feature) && wanted(feature);
        let usable = |&feature: &Feature| kept(feature) && feature.prerequisite().is_none_or(kept);
        Self { features: self.features.iter().filter(usable).collect(), ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn device() -> Supported {
        let Enabled { features, limits, subgroup } = Enabled::typical();
        Supported { features, limits, subgroup }
    }

    #[test]
    fn a_feature_is_left_out_by_its_vulkan_name() {
        let enabled = device().enable(&["geometryShader".parse().unwrap()]).unwrap();
        assert!(!enabled.has(Feature::GeometryShader));
        assert!(enabled.has(Feature::SampleRateShading));
        assert!("geometry".parse::<Feature>().is_err());
    }

    #[test]
    fn a_feature_goes_with_its_prerequisite() {
        let enabled = device().enable(&[Feature::VulkanMemoryModel]).unwrap();
        assert!(!enabled.has(Feature::VulkanMemoryModelDeviceScope));
    }

    #[test]
    fn the_floor_is_required() {
        let int64 = Feature::ShaderInt64;
        assert_eq!(device().enable(&[int64]), Err(BelowFloor::LeftOut(int64)));
        let weak = Supported { features: Enabled::typical().without(int64).features, ..device() };
        assert_eq!(weak.enable(&[]), Err(BelowFloor::Unsupported(int64)));
    }

    #[test]
    fn subgroups_need_the_stage_and_vote_ballot_and_shuffle() {
        let mut enabled = Enabled::typical();
        assert_eq!(enabled.without(Feature::Subgroups).subgroups(Stage::Compute), None);
        enabled.subgroup.stages = Stage::Compute as u32;
        assert_eq!(enabled.subgroups(Stage::Compute), Some(32));
        assert_eq!(enabled.subgroups(Stage::Vertex), None);
        enabled.subgroup.operations &= !(SubgroupOperation::Shuffle as u32);
        assert_eq!(enabled.subgroups(Stage::Compute), None);
    }
}
