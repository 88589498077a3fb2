//! Executes guest GPU work on a Vulkan device.
