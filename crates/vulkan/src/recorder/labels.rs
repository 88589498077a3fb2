//! The guest's markers and packets as debug labels.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString};

use ash::{ext, vk};
use puck_command_processor::{Marker, Origin};

use super::Recorder;
use crate::{Device, Result};

/// Deeper regions are counted, but not shown.
const DEEPEST: usize = 64;

/// The regions that a guest queue is in, outermost first.
#[derive(Default)]
struct Regions {
    names: Vec<CString>,
    hidden: u64,
}

/// Guest queues take turns on one host queue, so a region is opened there only when it has work.
pub(crate) struct Labels {
    functions: ext::debug_utils::Device,
    queues: BTreeMap<u16, Regions>,
    open: Vec<CString>,
}

fn label(name: &CStr) -> vk::DebugUtilsLabelEXT<'_> {
    vk::DebugUtilsLabelEXT::default().label_name(name)
}

fn text(text: &str) -> CString {
    CString::new(text).unwrap_or_default()
}

impl Labels {
    /// `None` unless the device has debug names.
    pub fn new(device: &Device) -> Option<Self> {
        device.names.clone().map(|functions| Self { functions, queues: BTreeMap::new(), open: Vec::new() })
    }

    pub fn mark(&mut self, queue: u16, marker: Marker<'_>) {
        let Regions { names, hidden } = self.queues.entry(queue).or_default();
        match marker {
            Marker::Push(_) if names.len() == DEEPEST => *hidden += 1,
            Marker::Push(name) => names.push(text(&String::from_utf8_lossy(name))),
            Marker::Pop if *hidden > 0 => *hidden -= 1,
            Marker::Pop => drop(names.pop()),
        }
    }

    /// Labels the work that is recorded next with its packet, inside its queue's regions.
    #[cold]
    pub fn work(&mut self, recorder: &mut Recorder, queue: u16, origin: Origin) -> Result<()> {
        let wanted = self.queues.get(&queue).map(|regions| regions.names.clone()).unwrap_or_default();
        let shared = self.open.iter().zip(&wanted).take_while(|(open, wanted)| open == wanted).count();
        self.close(recorder, shared)?;
        let commands = recorder.commands()?;
        let packet = text(&format!("{} at {}", origin.packet, origin.address));
        // SAFETY: the command buffer is recording, and `close` ends each region on the same queue.
        unsafe {
            for name in &wanted[shared..] {
                self.functions.cmd_begin_debug_utils_label(commands, &label(name));
            }
            self.functions.cmd_insert_debug_utils_label(commands, &label(&packet));
        }
        self.open = wanted;
        Ok(())
    }

    /// Ends all open regions but the outer `kept`.
    pub fn close(&mut self, recorder: &mut Recorder, kept: usize) -> Result<()> {
        while self.open.len() > kept {
            // SAFETY: the command buffer is recording, and a region is open on its queue.
            unsafe { self.functions.cmd_end_debug_utils_label(recorder.commands()?) };
            self.open.pop();
        }
        Ok(())
    }
}
