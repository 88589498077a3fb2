//! A Vulkan-backed console GPU that emulator frontends embed.
