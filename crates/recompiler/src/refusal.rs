//! Why a shader is not translated.

use puck_features::Feature;
use puck_hardware::GuestAddress;
use puck_isa::DecodeError;

/// A shader that cannot be translated exactly.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{cause}{}", self.place())]
pub struct Refusal {
    /// The instruction at fault, or else the shader's first.
    pub address: GuestAddress,
    /// What is wrong.
    pub cause: Cause,
}

impl Refusal {
    /// A missing feature is the same cause in every shader that needs it.
    fn place(&self) -> String {
        match self.cause {
            Cause::NeedsFeature { register: Some((offset, value)), .. } => {
                format!(" (register {offset:#x} = {value:#010x})")
            }
            _ => format!(" (shader code at {})", self.address),
        }
    }
}

/// What stands in the way of a translation.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Cause {
    /// Control reaches an address that is not mapped.
    #[error("the shader runs into unmapped memory")]
    UnmappedCode,
    /// Control reaches something that is no instruction.
    #[error(transparent)]
    Decode(#[from] DecodeError),
    /// The instruction has no translation.
    #[error("the instruction {0} is not supported")]
    Instruction(&'static str),
    /// The instruction has no meaning in this stage.
    #[error("the instruction {0} cannot be used in this stage")]
    WrongStage(&'static str),
    /// A hardware feature has no translation.
    #[error("{0} is not supported")]
    Unsupported(&'static str),
    /// The host lacks what an exact translation needs.
    #[error("{what} needs {feature}, which is not enabled")]
    NeedsFeature {
        /// What the shader uses.
        what: &'static str,
        /// What would allow it.
        feature: Feature,
        /// The offset and value of the register that asks for it, if one does.
        register: Option<(u32, u32)>,
    },
    /// A value that must be known before the shader runs is not.
    #[error("{0} is computed while the shader runs")]
    RunTime(&'static str),
    /// A stated limit of Puck or of the host is passed.
    #[error("the shader has more than {limit} {what}")]
    Limit {
        /// What is counted.
        what: &'static str,
        /// How many are allowed.
        limit: u32,
    },
    /// The workgroup size is one that the hardware cannot start.
    #[error("a workgroup of {} by {} by {} threads is not between 1 and 1,024 threads", .0[0], .0[1], .0[2])]
    Workgroup([u32; 3]),
}

impl Cause {
    pub(crate) fn at(self, address: GuestAddress) -> Refusal {
        Refusal { address, cause: self }
    }

    /// Fails if `count` of `what` is more than `limit`.
    pub(crate) fn limit(what: &'static str, count: usize, limit: u32) -> Result<(), Self> {
        if count > limit as usize { Err(Self::Limit { what, limit }) } else { Ok(()) }
    }
}
