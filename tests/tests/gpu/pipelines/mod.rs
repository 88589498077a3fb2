//! Compiling ahead of the draw, linking, and what a cache carries from one run to the next.

mod ahead;
mod disk;
mod linking;

use puck_gpu::{Compiling, Config, Guest, GuestAddress, Report};
use puck_hardware::registers::*;
use puck_tests::{Image, Machine, Shape, config};

/// A pixel shader that differs from the others in its value alone.
fn shader(value: u32) -> String {
    format!("v_mov_b32 v4, {value}.0\nexp mrt0 v4, v4, v4, v4 done vm")
}

/// Draws that add up in one target, so that each shows in the result.
pub struct Sum {
    machine: Machine,
    target: Image,
    total: u32,
}

impl Sum {
    pub fn new(config: Config) -> Self {
        const ONE: u32 = 1;
        let mut machine = Machine::with(config);
        let target = machine.color_target(Shape::COLOR);
        machine.set(CbBlendControl(0).with_enable(true).with_color_srcblend(ONE).with_color_destblend(ONE));
        Self { machine, target, total: 0 }
    }

    fn with(compiling: Compiling) -> Self {
        Self::new(Config { compiling, ..config(Guest::Navi21) })
    }

    /// Adds each value with a pipeline of its own.
    pub fn add(&mut self, values: &[u32]) -> &mut Self {
        for &value in values {
            self.machine.pixel_shader(SpiPsInputEna(0), &[], &shader(value)).cover();
            self.total += value;
        }
        self
    }

    /// Draws once more, with the pixel shader at `address`, which is to add `value`.
    fn add_from(&mut self, address: GuestAddress, value: u32) {
        self.machine.set_base::<SpiShaderPgmLoPs, SpiShaderPgmHiPs>(0, address).draw(6);
        self.total += value;
    }

    #[track_caller]
    pub fn check(&mut self) -> Report {
        let report = self.machine.run();
        self.machine.expect(&self.target, |_| [self.total as f32; 4]);
        report
    }
}

#[test]
fn past_the_limit_the_pipelines_that_were_used_longest_ago_go() {
    let mut sum = Sum::with(Compiling { pipeline_limit: 4, threads: Some(0), ..Compiling::default() });
    for values in [[1, 2], [3, 4], [1, 5]] {
        sum.add(&values).check();
    }
    assert_eq!(sum.add(&[1, 5]).check().pipelines_created, 5);
    assert_eq!(sum.add(&[2]).check().pipelines_created, 6);
}
