//! Handing packets to the frontend, and running the commands that it answers with.

use std::collections::BTreeMap;

use puck_capture::Step;
use puck_command_processor::{Backend, CommandBuffer, Commands, Queue, REPLACEMENT_BYTES};

use super::Engine;
use crate::hooks::Hook;
use crate::queues::fits_room;
use crate::{Error, Packet};

/// A packet on its way to its hook, which is called with the engine unlocked.
pub(crate) struct Call {
    hook: Hook,
    packet: Packet,
    restores: u64,
}

impl Call {
    pub fn run(&self) -> Commands {
        let mut commands = Commands::default();
        (self.hook)(&self.packet, &mut commands);
        commands
    }
}

#[derive(Default)]
pub(super) struct Hooks {
    /// Each hooked opcode. One that a replay hooked has no callback.
    pub by_opcode: BTreeMap<u8, Option<Hook>>,
    pub due: Vec<Call>,
    /// How many states were restored. A call from before the last one is about a packet that is gone.
    pub restores: u64,
}

impl Engine {
    /// Returns the hook that the opcode had.
    pub fn set_hook(&mut self, opcode: u8, hooked: bool, hook: Option<Hook>) -> Option<Hook> {
        self.record(|recorder| recorder.step(&Step::Hook { opcode, hooked }));
        self.queues.hook(opcode, hooked);
        let hooks = &mut self.hooks.by_opcode;
        if hooked { hooks.insert(opcode, hook) } else { hooks.remove(&opcode) }.flatten()
    }

    /// Ends the hooks that a replay set, whose packets no step will replace any more.
    pub fn end_replayed_hooks(&mut self) {
        let hooks = self.hooks.by_opcode.iter();
        let replayed: Vec<u8> = hooks.filter(|(_, hook)| hook.is_none()).map(|(&opcode, _)| opcode).collect();
        for opcode in replayed {
            self.set_hook(opcode, false, None);
            self.queues.retry_hooked();
        }
    }

    pub(super) fn prepare_call(&mut self, queue: Queue, place: CommandBuffer) -> Result<(), Error> {
        let mut words = vec![0u32; place.dwords as usize];
        self.vulkan.read(place.address, bytemuck::cast_slice_mut(&mut words))?;
        let packet = Packet { queue, address: place.address, words };
        match self.hooks.by_opcode.get(&packet.opcode()) {
            Some(Some(hook)) => {
                self.hooks.due.push(Call { hook: hook.clone(), packet, restores: self.hooks.restores });
            }
            Some(None) => {}
            // The CPU has just overwritten the packet.
            None => self.queues.replace(queue, CommandBuffer::default())?,
        }
        Ok(())
    }

    /// Puts the commands of a hook in their queue's room, and lets the queue go on with them.
    pub fn answer(&mut self, call: &Call, commands: &Commands) {
        if call.restores != self.hooks.restores {
            return;
        }
        let queue = call.packet.queue;
        let buffer = commands.at(self.queues.free_room(queue));
        self.guarded(|engine| {
            if buffer.dwords != 0 && fits_room(queue, buffer) {
                if engine.check_mapped(queue.replacements(), REPLACEMENT_BYTES).is_err() {
                    engine.unmap(queue.replacements(), REPLACEMENT_BYTES)?;
                    engine.map_zeroed(queue.replacements(), REPLACEMENT_BYTES)?;
                }
                engine.write(buffer.address, commands.bytes())?;
            }
            engine.replace(queue, buffer)
        });
    }

    pub fn replace(&mut self, queue: Queue, commands: CommandBuffer) -> Result<(), Error> {
        self.record_cpu_writes()?;
        self.queues.replace(queue, commands)?;
        self.record(|recorder| recorder.step(&Step::Replace(queue, commands)));
        if self.recorder().is_some() { self.run_recorded() } else { Ok(()) }
    }
}
