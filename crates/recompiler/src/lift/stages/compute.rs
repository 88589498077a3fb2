//! The start of a compute wave.

use puck_hardware::registers::UserData;

use crate::Supplied;
use crate::ir::{Alu, Input, Known, Node, Op, Type};
use crate::lift::{Lifter, Result};
use crate::state::Compute;

impl<'b> Lifter<'b, '_> {
    pub(super) fn compute_stage(&mut self, compute: &Compute) -> Result<()> {
        let b = self.b;
        let group = [0, 1, 2].map(|axis| b.input(Input::GroupId(axis), Type::U32));
        let (ids, lanes) =
            if compute.partial { self.partial_threads(compute, group) } else { self.full_threads(compute) };
        let wave = self.wave_index();
        let wave_info =
            compute.wave_info.then(|| wave.equals(0).as_bit() << 31 | wave << 20 | wave << 6 | self.waves());
        let enabled =
            group.into_iter().zip(compute.group_ids).filter_map(|(id, enabled)| enabled.then_some(id));
        let system = enabled.chain(wave_info);
        self.start_scalars(0, UserData::Compute, system);
        for (register, id) in (0..compute.thread_ids).zip(ids) {
            self.start_vector(register, id);
        }
        self.run(lanes)
    }

    fn full_threads(&self, compute: &Compute) -> ([Node<'b>; 3], Node<'b>) {
        let whole_waves =
            compute.threads.iter().product::<u32>().is_multiple_of(self.program.state.wave_size());
        let id = |axis: u8| match compute.threads[usize::from(axis)] {
            1 => self.b.word(0),
            count => self.b.leaf(Op::ThreadId(axis), Type::U32).knowing(Known::at_most(count - 1)),
        };
        ([0, 1, 2].map(id), if whole_waves { self.b.truth(true) } else { self.started() })
    }

    /// The threads of a smaller workgroup are packed into the first lanes.
    fn partial_threads(&self, compute: &Compute, group: [Node<'b>; 3]) -> ([Node<'b>; 3], Node<'b>) {
        let [width, height, depth] = [0, 1, 2].map(|axis| {
            let (full, end) = (compute.threads[axis], self.b.supplied(Supplied::ThreadEnd(axis as u8)));
            if full == 1 { self.b.word(1) } else { (end - end.min(group[axis] * full)).min(full) }
        });
        let thread = self.thread_index();
        let row = small_quotient(thread, width.max(1));
        let slice = small_quotient(row, height.max(1));
        let within = |axis: usize| Known::at_most(compute.threads[axis] - 1);
        (
            [(thread - row * width).knowing(within(0)), (row - slice * height).knowing(within(1)), slice],
            self.started() & thread.less(width * height * depth),
        )
    }
}

/// The quotient of numbers up to a workgroup's 1,024 threads. No GPU divides integers, and a CPU does it lane by lane.
///
/// With a half added, the true quotient is off any integer by 2^-12 of itself, and a float's by under 2^-21.
fn small_quotient<'b>(dividend: Node<'b>, divisor: Node<'b>) -> Node<'b> {
    if divisor.constant().is_some() {
        return dividend / divisor;
    }
    let [above, below] = [dividend, divisor].map(|number| number.convert(Alu::FromUnsigned, Type::F32));
    ((above + 0.5) / below)
        .convert(Alu::ToUnsigned, Type::U32)
        .knowing(Known::at_most(dividend.known().max()))
}
