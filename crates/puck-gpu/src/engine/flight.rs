//! The batches on the host GPU, and the fences and events that follow them.
//!
//! A frame's fence and flip must not wait until the next frame has been recorded, which may itself wait for the
//! GPU. So while packets run, the back end has them announced as soon as it sees their batch end.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender};
use parking_lot::Mutex;
use puck_vulkan::{Ticket, Vulkan};

use super::Completion;
use crate::Event;
use crate::fence::Signal;

/// Work on the host GPU, and what follows once it is done.
pub(super) struct Batch {
    pub ticket: Ticket,
    pub signals: Vec<Signal>,
    pub events: Vec<Event>,
}

/// Shared with the back end, so it is never locked during a call of that.
pub(super) struct Flight(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    batches: VecDeque<Batch>,
    /// Events whose work is done. While capturing, its results have yet to reach the frontend's memory.
    due: Vec<Event>,
    subscribers: Vec<Sender<Event>>,
    is_prompt: bool,
}

impl Flight {
    pub fn new(vulkan: &mut Vulkan) -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = Arc::clone(&state);
        vulkan.listen(move |completed| shared.lock().announce(completed));
        Self(state)
    }

    /// Says whether batches are announced as they end. Then [`Self::retire`] must follow before the engine is
    /// unlocked, so that their faults are in the report.
    pub fn set_prompt(&self, is_prompt: bool) {
        self.0.lock().is_prompt = is_prompt;
    }

    pub fn push(&self, batch: Batch) {
        self.0.lock().batches.push_back(batch);
    }

    pub fn oldest(&self) -> Option<Ticket> {
        self.0.lock().batches.front().map(|batch| batch.ticket)
    }

    /// Has the back end see which batches have ended.
    pub fn look(&self, vulkan: &mut Vulkan) -> puck_vulkan::Result<()> {
        let newest = self.0.lock().batches.back().map(|batch| batch.ticket);
        newest.map_or(Ok(()), |ticket| vulkan.wait(ticket, Duration::ZERO).map(drop))
    }

    /// Makes the fences and events of the batches that have run due, and waits up to `patience` for the first.
    pub fn retire(
        &self,
        vulkan: &mut Vulkan,
        fences: &mut Vec<Completion>,
        mut patience: Duration,
    ) -> puck_vulkan::Result<()> {
        while let Some(ticket) = self.oldest()
            && vulkan.wait(ticket, std::mem::take(&mut patience))?
        {
            let State { batches, due, .. } = &mut *self.0.lock();
            let Batch { signals, events, .. } = batches.pop_front().expect("there is an oldest batch");
            fences.extend(signals.into_iter().map(|signal| (signal, Ok(()))));
            due.extend(events);
        }
        Ok(())
    }

    /// Gives up all batches.
    pub fn clear(&self) -> Vec<Signal> {
        self.0.lock().batches.drain(..).flat_map(|batch| batch.signals).collect()
    }

    pub fn subscribe(&self) -> Receiver<Event> {
        let (sender, receiver) = crossbeam_channel::unbounded();
        self.0.lock().subscribers.push(sender);
        receiver
    }

    /// Adds an event that waits for no batch.
    pub fn tell(&self, event: Event) {
        self.0.lock().due.push(event);
    }

    /// Sends the events that are due.
    pub fn send(&self) {
        self.0.lock().send();
    }
}

impl State {
    fn send(&mut self) {
        for event in self.due.drain(..) {
            self.subscribers.retain(|subscriber| subscriber.send(event).is_ok());
        }
    }

    fn announce(&mut self, completed: Ticket) {
        if !self.is_prompt {
            return;
        }
        let ended = self.batches.partition_point(|batch| batch.ticket <= completed);
        self.due.extend(self.batches.range_mut(..ended).flat_map(|batch| batch.events.drain(..)));
        self.send();
        self.batches.range(..ended).flat_map(|batch| &batch.signals).for_each(Signal::succeed);
    }
}
