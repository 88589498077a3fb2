//! Access by index to registers that hold one field per target or stream.

use super::{CbShaderMask, CbTargetMask, SpiShaderColFormat, SpiShaderPosFormat, VgtStrmoutBufferConfig};
use crate::bits::extract;

macro_rules! nibbles {
    ($($(#[$doc:meta])* $register:ident::$method:ident;)*) => {$(
        impl $register {
            $(#[$doc])*
            #[inline]
            pub fn $method(self, index: usize) -> u32 {
                extract(self.0, 4 * index as u32, 4 * index as u32 + 3)
            }
        }
    )*};
}

nibbles! {
    /// The RGBA write mask of colour target `index`.
    CbTargetMask::target;
    /// The RGBA components that the pixel shader provides for colour target `index`.
    CbShaderMask::output;
    /// The format of colour export `index`.
    SpiShaderColFormat::format;
    /// The format of position export `index`.
    SpiShaderPosFormat::format;
    /// The mask of the buffers that stream `index` writes to.
    VgtStrmoutBufferConfig::buffers;
}
