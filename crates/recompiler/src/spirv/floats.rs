//! The float controls that a module asks for, of those that the host has.

use puck_features::Feature::*;
use rspirv::spirv::{Capability, ExecutionMode};

use super::{Writer, types};
use crate::ir::Type;

impl Writer<'_> {
    pub(super) fn float_controls(&mut self) {
        const SPECIALS: (Capability, ExecutionMode) =
            (Capability::SignedZeroInfNanPreserve, ExecutionMode::SignedZeroInfNanPreserve);
        const KEEP: (Capability, ExecutionMode) = (Capability::DenormPreserve, ExecutionMode::DenormPreserve);
        const FLUSH: (Capability, ExecutionMode) =
            (Capability::DenormFlushToZero, ExecutionMode::DenormFlushToZero);
        // Without it a host may round either way, and the sums that round to a half or an integer would not.
        const NEAREST: (Capability, ExecutionMode) =
            (Capability::RoundingModeRTE, ExecutionMode::RoundingModeRTE);
        let [singles, doubles] = [Type::F32, Type::F64].map(|kind| self.scalars[types::index(kind)] != 0);
        let (enabled, keeps) = (self.target.enabled, self.target.keeps_denormals);
        let controls = [
            (singles, ShaderSignedZeroInfNanPreserveFloat32, SPECIALS, 32),
            (doubles, ShaderSignedZeroInfNanPreserveFloat64, SPECIALS, 64),
            (singles && keeps, ShaderDenormPreserveFloat32, KEEP, 32),
            (singles && !keeps, ShaderDenormFlushToZeroFloat32, FLUSH, 32),
            (doubles, ShaderDenormPreserveFloat64, KEEP, 64),
            (singles && !enabled.limits.rounds_singles_unasked, ShaderRoundingModeRteFloat32, NEAREST, 32),
            (doubles, ShaderRoundingModeRteFloat64, NEAREST, 64),
            // A device may have one control for halves and doubles.
            (doubles && enabled.has(ShaderDenormPreserveFloat64), ShaderDenormPreserveFloat16, KEEP, 16),
            (doubles && enabled.has(ShaderRoundingModeRteFloat64), ShaderRoundingModeRteFloat16, NEAREST, 16),
        ];
        for (wanted, feature, (capability, mode), width) in controls {
            if wanted && enabled.has(feature) {
                self.capability(capability);
                self.execution_mode(mode, &[width]);
            }
        }
    }
}
