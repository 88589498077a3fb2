//! What can go wrong, and whether the stream can go on afterwards.

use std::fmt::Display;

use ash::vk;
use gpu_allocator::AllocationError;
use puck_hardware::registers::Registers;

/// The result of anything that touches the device.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why the back end could not do something.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The Vulkan loader is missing or unusable.
    #[error("cannot load Vulkan: {0}")]
    Loader(String),
    /// The validation layer was asked for and is not installed.
    #[error("the Khronos validation layer is not installed")]
    NoValidationLayer,
    /// Validation was asked for on a shared device whose messages cannot be heard.
    #[error("validation on a shared device needs VK_EXT_debug_utils, which its instance did not enable")]
    NoDebugUtils,
    /// No driver offers a device of Vulkan 1.3 or later.
    #[error("no Vulkan 1.3 device was found")]
    NoDevice,
    /// No device has the name asked for.
    #[error("no Vulkan 1.3 device matches {name:?}; there are: {}", available.join(", "))]
    NoSuchDevice {
        /// The name asked for.
        name: String,
        /// The names of the usable devices.
        available: Vec<String>,
    },
    /// The frontend's queue is of the wrong kind.
    #[error("queue family {0} of the shared device cannot both draw and dispatch")]
    QueueFamily(u32),
    /// The device cannot run Puck.
    #[error(transparent)]
    BelowFloor(#[from] puck_features::BelowFloor),
    /// The device was lost. Nothing more will run on it.
    #[error("the Vulkan device was lost")]
    DeviceLost,
    /// The host or the device has no memory left.
    #[error("out of host or device memory")]
    OutOfMemory,
    /// The driver failed in another way.
    #[error("the Vulkan driver failed: {0:?}")]
    Driver(vk::Result),
    /// The guest named memory that it has not mapped.
    #[error(transparent)]
    Access(#[from] puck_memory::AccessError),
    /// A mapping cannot be made or removed.
    #[error(transparent)]
    Map(#[from] puck_memory::MapError),
    /// A file cannot stand in for a shader.
    #[error(transparent)]
    Replacement(#[from] crate::ReplacementError),
    /// One piece of guest work cannot be done right. It is skipped and the stream goes on.
    #[error("{0}")]
    Unsupported(String),
}

impl Error {
    /// Refuses the work in hand. The reason names what is missing, and is the key it is counted under.
    pub(crate) fn unsupported(reason: impl Display) -> Self {
        Self::Unsupported(reason.to_string())
    }

    /// Refuses what the validator would not have, with the register that led to it.
    pub(crate) fn invalid(refusal: &puck_validator::Refusal, registers: &Registers) -> Self {
        Self::unsupported(refusal.explain(registers))
    }
}

impl From<vk::Result> for Error {
    fn from(result: vk::Result) -> Self {
        match result {
            vk::Result::ERROR_DEVICE_LOST => Self::DeviceLost,
            vk::Result::ERROR_OUT_OF_HOST_MEMORY | vk::Result::ERROR_OUT_OF_DEVICE_MEMORY => {
                Self::OutOfMemory
            }
            other => Self::Driver(other),
        }
    }
}

impl From<std::collections::TryReserveError> for Error {
    fn from(_: std::collections::TryReserveError) -> Self {
        Self::OutOfMemory
    }
}

impl From<AllocationError> for Error {
    fn from(error: AllocationError) -> Self {
        match error {
            AllocationError::OutOfMemory => Self::OutOfMemory,
            other => Self::unsupported(format_args!("device memory cannot be allocated: {other}")),
        }
    }
}
