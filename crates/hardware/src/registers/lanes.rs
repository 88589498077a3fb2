//! Values that take more than one field to read, and access by index to fields that repeat.

use super::{
    CbShaderMask, CbTargetMask, Registers, SpiShaderColFormat, SpiShaderPosFormat, VgtGsInstanceCnt,
    VgtStrmoutBufferConfig, VgtStrmoutConfig,
};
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

impl VgtGsInstanceCnt {
    /// How many times the geometry shader runs for each primitive.
    pub fn invocations(self) -> u32 {
        if self.enable() { self.cnt().max(1) } else { 1 }
    }
}

impl Registers {
    /// If the front end counts the primitives of `stream`, the mask of the buffers that it goes to.
    #[inline]
    pub fn stream_buffers(&self, stream: usize) -> Option<u32> {
        let config = self.get::<VgtStrmoutConfig>();
        let enabled = [
            config.streamout_0_en(),
            config.streamout_1_en(),
            config.streamout_2_en(),
            config.streamout_3_en(),
        ];
        let buffers = self.get::<VgtStrmoutBufferConfig>().buffers(stream);
        if enabled[stream] { Some(buffers) } else { config.en_prims_needed_cnt().then_some(0) }
    }
}
