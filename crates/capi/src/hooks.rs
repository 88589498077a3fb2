//! The frontend's own packets.

use std::ffi::c_void;

use puck_gpu::{Commands, Packet};

use crate::arguments::{User, array, given};
use crate::gpu::on;
use crate::result::call;
use crate::submit::queue_code;
use crate::{PuckGpu, PuckQueue, PuckResult};

/// A type-3 packet that a hook takes.
#[repr(C)]
pub struct PuckPacket {
    /// The queue that met it.
    pub queue: PuckQueue,
    /// The address of its header.
    pub address: u64,
    /// Its dwords: the header, then a body of at least one.
    pub words: *const u32,
    /// How many there are.
    pub count: usize,
}

/// The commands that run in a hooked packet's place.
pub struct PuckCommands(Commands);

/// Gives `hook` every packet with this opcode, in place of Puck and of any earlier hook. Null ends that.
///
/// What the hook adds to `commands` runs in the packet's place, like an indirect buffer of up to 64 KiB whose
/// own packets are not hooked. It is called on the GPU's thread, while earlier work may still be running. It
/// may use the GPU, but not wait for it. After puck_wait_idle, no call of an earlier hook is under way.
#[unsafe(no_mangle)]
pub extern "C" fn puck_hook(
    gpu: Option<&PuckGpu>,
    opcode: u8,
    hook: Option<extern "C" fn(user: *mut c_void, packet: *const PuckPacket, commands: *mut PuckCommands)>,
    user: *mut c_void,
) -> PuckResult {
    on(gpu, |gpu| {
        let (Some(hook), user) = (hook, User(user)) else { return Ok(gpu.unhook(opcode)?) };
        Ok(gpu.hook(opcode, move |Packet { queue, address, words }, commands| {
            let packet = PuckPacket {
                queue: queue_code(*queue),
                address: address.get(),
                words: words.as_ptr(),
                count: words.len(),
            };
            let mut added = PuckCommands(std::mem::take(commands));
            hook(user.get(), &packet, &mut added);
            *commands = added.0;
        })?)
    })
}

/// Within a hook, appends whole packets to its commands.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn puck_commands_add(
    commands: Option<&mut PuckCommands>,
    words: *const u32,
    count: usize,
) -> PuckResult {
    call(|| {
        // SAFETY: the caller has `count` dwords.
        given(commands, "commands")?.0.raw(unsafe { array(words, count, "words") }?);
        Ok(())
    })
}
