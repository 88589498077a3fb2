//! The frontend's own packets.

use std::sync::Arc;

use puck_command_processor::Header;

use crate::{Commands, Error, Gpu, GuestAddress, Queue};

/// A type-3 packet that a hook takes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Packet {
    /// The queue that met it.
    pub queue: Queue,
    /// The address of its header.
    pub address: GuestAddress,
    /// Its dwords: the header, then a body of at least one.
    pub words: Vec<u32>,
}

impl Packet {
    pub(crate) fn opcode(&self) -> u8 {
        Header(self.words[0]).opcode() as u8
    }
}

pub(crate) type Hook = Arc<dyn Fn(&Packet, &mut Commands) + Send + Sync>;

impl Gpu {
    /// Gives `hook` every packet with this opcode, in place of Puck and of any earlier hook.
    ///
    /// What the hook adds to its [`Commands`] runs in the packet's place, like an indirect buffer of up to
    /// 64 KiB whose own packets are not hooked. It is called on the GPU's thread when the queue reaches the
    /// packet, while earlier work may still be running. It may use the GPU, but not wait for it.
    ///
    /// ```
    /// # use puck_gpu::*;
    /// # let (gpu, code) = (Gpu::new(Config::new(Guest::Ps5))?, GuestAddress::new(0x1000));
    /// # gpu.map(code, 0x1000)?;
    /// // The frontend's driver library writes packet 0xf0 to set a label.
    /// gpu.hook(0xf0, |packet, commands| {
    ///     if let [_, low, high, value] = packet.words[..] {
    ///         commands.release(GuestAddress::from_dwords(low, high), value);
    ///     }
    /// })?;
    ///
    /// let mut commands = Commands::default();
    /// gpu.write(code, commands.raw(&[0xc002_f000, 0x1800, 0, 7]).bytes())?;
    /// gpu.submit(Queue::Graphics, &[commands.at(code)]).wait()?;
    /// let mut label = [0; 4];
    /// gpu.read(GuestAddress::new(0x1800), &mut label)?;
    /// assert_eq!(label, [7, 0, 0, 0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn hook(
        &self,
        opcode: u8,
        hook: impl Fn(&Packet, &mut Commands) + Send + Sync + 'static,
    ) -> Result<(), Error> {
        self.set_hook(opcode, true, Some(Arc::new(hook)))
    }

    /// Leaves the packets with this opcode to Puck again. A call of the hook that is under way goes on.
    pub fn unhook(&self, opcode: u8) -> Result<(), Error> {
        self.set_hook(opcode, false, None)
    }

    /// With no `hook`, a hooked packet holds its queue until a replay replaces it.
    pub(crate) fn set_hook(&self, opcode: u8, hooked: bool, hook: Option<Hook>) -> Result<(), Error> {
        // Dropping the old hook runs the frontend's code, so the engine is unlocked first.
        let old = self.engine()?.set_hook(opcode, hooked, hook);
        drop(old);
        Ok(())
    }
}
