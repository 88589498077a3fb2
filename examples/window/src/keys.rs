//! Pausing, stepping and closing from the keyboard.

use std::cell::RefCell;
use std::rc::Rc;

use minifb::{InputCallback, Key};

#[derive(Default)]
struct State {
    paused: bool,
    /// The frames that may pass although it is paused.
    steps: u32,
    closed: bool,
}

/// Takes each key as it is pressed, since a short press is over before the next frame.
#[derive(Clone, Default)]
pub(crate) struct Keys(Rc<RefCell<State>>);

impl InputCallback for Keys {
    fn add_char(&mut self, _: u32) {}

    fn set_key_state(&mut self, key: Key, is_down: bool) {
        let mut state = self.0.borrow_mut();
        match key {
            Key::Space if is_down => (state.paused, state.steps) = (!state.paused, 0),
            Key::Right if is_down => {
                (state.paused, state.steps) = (true, state.steps + u32::from(state.paused))
            }
            Key::Escape => state.closed |= is_down,
            _ => {}
        }
    }
}

impl Keys {
    pub fn listen(window: &mut minifb::Window) -> Self {
        let keys = Self::default();
        window.set_input_callback(Box::new(keys.clone()));
        keys
    }

    pub fn pause(&self) {
        self.0.borrow_mut().paused = true;
    }

    pub fn is_paused(&self) -> bool {
        self.0.borrow().paused
    }

    pub fn wants_to_close(&self) -> bool {
        self.0.borrow().closed
    }

    /// Uses up a step if that is what it takes.
    pub fn lets_a_frame_pass(&self) -> bool {
        let mut state = self.0.borrow_mut();
        let passes = !state.paused || state.steps > 0;
        state.steps = state.steps.saturating_sub(1);
        passes
    }
}
