//! The byte address of an element inside a block.
//!
//! Address bits 0 to 7 order a micro block. Bits 8 to 11 pick the pipe. The others take the coordinate bits
//! that are left.

use super::bits::{Pool, S, Terms, X, Y, Z, lowest, morton, x, y};
use super::{Element, Equation, Mixing, Order, Swizzle};

/// The axis of each address bit of a micro block, by element size. An axis gives its bits lowest first.
const STANDARD: [&str; 5] = ["xxxxyyyy", "xxxyyyx", "xxyyyx", "xyyxx", "yyxx"];
const DISPLAY: [&str; 5] = ["xxxyyyxy", "xxxyyyx", "xxyyyx", "xyxxy", "xyxy"];
const STANDARD_VOLUME: [&str; 5] = ["xxzyzyxz", "xzyzyxz", "xyzyxz", "xzyxz", "zyxz"];
const DISPLAY_VOLUME: [&str; 5] = ["xxzyyzxz", "xzyxzyz", "xyxzyz", "xyzxz", "xzyz"];
/// The axes that fill the open bits above the micro block of a display volume: without RB+, and with it.
const DISPLAY_VOLUME_UPPER: [[&str; 5]; 2] = [
    ["yzyxz", "zyxzyx", "zyxzyx", "zyxzyx", "xzyxzyx"],
    ["yyzxz", "yzyxzx", "yzyxzx", "yzyzxyx", "yxzyzxyx"],
];

/// The terms that pick a pipe from the screen position, by address bit.
pub fn screen_pipes(rb_plus: bool) -> &'static [(usize, Terms)] {
    if rb_plus {
        const {
            &[
                (8, x(8) | y(4) | y(8)),
                (9, x(4) | y(4)),
                (10, x(7) | y(5)),
                (11, x(5) | y(7)),
                (15, x(6) | y(6)),
            ]
        }
    } else {
        const { &[(8, x(3) | y(3)), (9, x(4) | y(4)), (10, x(6) | y(5)), (11, x(5) | y(6))] }
    }
}

/// These appear in the pipe bits alone.
pub const PIPE_ONLY: Terms = x(5) | y(5);

impl Swizzle {
    pub(crate) fn equation(self, element: Element) -> Equation {
        let block = self.block(element, self.size);
        let rows = match (self.order, element.volume) {
            (Order::Depth | Order::Render, _) => self.target_rows(element, block),
            (Order::Display, true) => self.display_volume_rows(element, block),
            (Order::Standard | Order::Display, _) => self.texture_rows(element),
        };
        Equation::from_rows(&rows, block)
    }

    /// Log2 of the extent of `2^size` bytes: as near a square or a cube as can be.
    pub(crate) fn block(self, element: Element, size: u32) -> [u32; 3] {
        let bits = size - element.bytes - element.samples;
        if element.volume && !self.is_for_targets() {
            let count =
                |name| self.texture_axes(element).take(bits as usize).filter(|&axis| axis == name).count();
            return ['x', 'y', 'z'].map(|name| count(name) as u32);
        }
        let width = (bits + 1 - element.samples % 2) / 2;
        [width, bits - width, 0]
    }

    fn micro_axes(self, element: Element) -> &'static str {
        let size = element.bytes as usize;
        match self.order {
            Order::Depth => &"xyxyxyxy"[..8 - size - element.samples as usize],
            Order::Standard if element.volume => STANDARD_VOLUME[size],
            Order::Display if element.volume => DISPLAY_VOLUME[size],
            Order::Standard => STANDARD[size],
            Order::Render if element.rb_plus() && size == 0 => STANDARD[size],
            _ if element.rb_plus() && size == 2 => "xxyyxy",
            Order::Display | Order::Render => DISPLAY[size],
        }
    }

    /// The axes of a texture's address bits, without end.
    fn texture_axes(self, element: Element) -> impl Iterator<Item = char> {
        let above = if element.volume { "yxz" } else { "yx" };
        self.micro_axes(element).chars().chain(above.chars().cycle())
    }

    /// Address bits 0 to 7.
    pub(super) fn micro_rows(self, element: Element, pool: &mut Pool) -> Vec<Terms> {
        let mut rows = vec![0; element.bytes as usize];
        if self.order == Order::Depth {
            rows.extend((0..element.samples).filter_map(|_| pool.take_next(S, 0)));
        }
        let axes = self.micro_axes(element);
        rows.extend(pool.take_axes(axes.chars(), 0));
        if axes == DISPLAY[0] {
            // Single bytes are displayed with the rows in the order 0, 2, 1, 3.
            rows.swap(3, 4);
        }
        rows
    }

    /// The pipe bits mirror the bits above them, which go on past the end of the block.
    fn texture_rows(self, element: Element) -> Vec<Terms> {
        let mut pool = Pool::new([15; 3], 0);
        let mut rows = self.micro_rows(element, &mut pool);
        let above = self.texture_axes(element).skip(self.micro_axes(element).len());
        rows.extend(pool.take_axes(above.take(12), 0));
        let visible = match self.mixing {
            Mixing::None => 0,
            Mixing::Inside => self.size as usize,
            Mixing::All => rows.len(),
        };
        let terms = if element.volume { 2 } else { 1 };
        for step in 0..4 {
            let mirrored = (12 + step * terms..).take(terms).filter(|&bit| bit < visible);
            rows[11 - step] = mirrored.fold(rows[11 - step], |row, bit| row ^ rows[bit]);
            if self.mixing == Mixing::All && !element.volume {
                rows[11 - step] ^= Z << step;
            }
        }
        rows.truncate(self.size as usize);
        rows
    }

    fn display_volume_rows(self, element: Element, block: [u32; 3]) -> Vec<Terms> {
        let mut pool = Pool::new(block, 0);
        let (mut rows, mut open) = self.pipes_and_micro_rows(element, &mut pool);
        // Open pipe bits are served first, the lowest of them last.
        open.sort_by_key(|&bit| (rows[bit] == 0, bit == 8));
        let axes = DISPLAY_VOLUME_UPPER[usize::from(element.rb_plus())][element.bytes as usize];
        for (bit, term) in open.into_iter().zip(pool.take_axes(axes.chars(), PIPE_ONLY)) {
            rows[bit] ^= term;
        }
        rows
    }

    /// All 16 rows with the micro block and the pipes filled in, and the address bits that are still open.
    ///
    /// A pipe bit is open too if the block is so small that its screen terms tell nothing new.
    fn pipes_and_micro_rows(self, element: Element, pool: &mut Pool) -> (Vec<Terms>, Vec<usize>) {
        let mut open: Vec<usize> = (8..16).collect();
        let mut upper = [0; 8];
        for &(bit, terms) in screen_pipes(element.rb_plus()) {
            upper[bit - 8] = terms;
            if pool.take(terms) {
                open.retain(|&other| other != bit);
            }
        }
        let mut rows = self.micro_rows(element, pool);
        rows.extend(upper);
        (rows, open)
    }

    fn target_rows(self, element: Element, block: [u32; 3]) -> Vec<Terms> {
        let mut pool = Pool::new(block, element.samples);
        let (mut rows, open) = self.pipes_and_micro_rows(element, &mut pool);
        let (open_pipes, free): (Vec<usize>, Vec<usize>) = open.iter().partition(|&&bit| rows[bit] != 0);
        let (plain, mut late) = self.leftovers(element, &mut pool);
        let mut terms = [plain.as_slice(), &late].concat();
        for &bit in &open_pipes {
            // Where nothing comes late, the pipe takes the second finest bit.
            rows[bit] ^= if late.pop().is_some() { terms.pop().unwrap_or(0) } else { terms.remove(1) };
        }
        for (&bit, term) in free.iter().zip(terms) {
            rows[bit] = term;
        }
        displace(element, block, &free[free.len() - late.len()..], &mut rows);
        self.mix_slices(element, &open_pipes, &mut rows);
        rows
    }

    /// The bits for the open rows: plain ones, then the late ones, which tell the samples of a tile apart.
    ///
    /// In a colour block the late bits are the sample number. A depth block keeps the samples of a pixel
    /// together, and its late bits are those of an 8x8 tile that they push out of the micro block.
    fn leftovers(self, element: Element, pool: &mut Pool) -> (Vec<Terms>, Vec<Terms>) {
        let shape = (element.rb_plus(), self.order, element.samples, element.bytes);
        if let Some(&(_, plain, late)) = IRREGULAR.iter().find(|row| row.0 == shape) {
            return (plain.to_vec(), late.to_vec());
        }
        let late: Vec<Terms> = if self.order == Order::Depth && element.samples > 0 {
            let axes = if element.rb_plus() { [X, Y] } else { [Y, X] };
            (0..3).rev().flat_map(|bit| axes.map(|axis| axis << bit)).filter(|&bit| pool.take(bit)).collect()
        } else {
            (0..element.samples).filter_map(|_| pool.take_next(S, 0)).collect()
        };
        let plain = if element.rb_plus() {
            morton().filter(|&bit| bit & PIPE_ONLY == 0 && pool.take(bit)).collect()
        } else {
            pool.take_axes("yxyxyx".chars(), PIPE_ONLY)
        };
        (plain, late)
    }

    /// Neighbouring slices start on different pipes: the slice number is mixed in, highest bit first.
    pub(super) fn mix_slices(self, element: Element, open_pipes: &[usize], rows: &mut [Terms]) {
        let pipes = screen_pipes(element.rb_plus()).iter().skip(element.rb_plus().into()).map(|pipe| pipe.0);
        let mut pipes: Vec<usize> = pipes.filter(|bit| !open_pipes.contains(bit)).collect();
        if element.rb_plus() && self.order == Order::Depth && element.bytes <= 2 {
            // Depth, stencil and HTILE agree on the pipe whatever their element size.
            pipes.truncate(2);
        }
        let first = (6 - u32::from(element.rb_plus()) - element.samples) as usize;
        let (low, high) = pipes.split_at(first.min(pipes.len()));
        for (slice_bit, &bit) in low.iter().rev().chain(high.iter().rev()).enumerate() {
            rows[bit] ^= Z << slice_bit;
        }
    }
}

/// Mixes the first screen bits past the block into the address bits that hold `late` terms.
fn displace(element: Element, [width, height, _]: [u32; 3], late: &[usize], rows: &mut [Terms]) {
    let mut past_y = (height.max(6)..).map(y);
    if !element.rb_plus() {
        late.iter().zip(past_y).for_each(|(&bit, term)| rows[bit] ^= term);
        return;
    }
    let mut past_x = (width.max(6)..).map(x);
    let mut used = 0;
    for (step, &bit) in late.iter().filter(|&&bit| bit != 14).enumerate() {
        let term = if step % 2 == 0 { past_x.next() } else { past_y.next() }.unwrap_or(0);
        rows[bit] ^= term;
        used |= term;
    }
    // Bit 14 always takes both axes, but for the one that it holds. It must not repeat the packer bit.
    let (next_x, mut next_y) = (past_x.next().unwrap_or(0), past_y.next().unwrap_or(0));
    if next_y == y(6) && (used | next_x) & x(6) != 0 {
        next_y = y(7);
    }
    rows[14] ^= match late.contains(&14) {
        true => next_x | next_y,
        false if rows[14] & lowest(X, 16) != 0 => next_y,
        false => next_x,
    };
}

type Shape = (bool, Order, u32, u32);

/// Multisampled blocks that order their leftovers otherwise, by RB+, order, log2 samples and log2 bytes.
const IRREGULAR: &[(Shape, &[Terms], &[Terms])] = &[
    ((false, Order::Depth, 1, 0), &[y(4), y(6), x(6), y(7)], &[]),
    ((false, Order::Depth, 1, 3), &[x(2), y(3), x(4)], &[y(2)]),
    ((false, Order::Depth, 1, 4), &[y(1), x(3), y(4)], &[x(2), y(2)]),
    ((false, Order::Depth, 2, 1), &[x(3), y(4), x(6)], &[y(2)]),
    ((false, Order::Depth, 2, 3), &[y(3), x(4)], &[y(1), x(2), y(2)]),
    ((false, Order::Depth, 2, 4), &[y(3), x(4)], &[y(1), x(2), x(1), y(2)]),
    ((false, Order::Depth, 3, 2), &[x(3), y(4)], &[x(2), y(1), y(2)]),
    ((false, Order::Depth, 3, 3), &[y(3), x(4)], &[y(1), x(2), x(1), y(2)]),
    ((false, Order::Depth, 3, 4), &[x(3)], &[y(1), x(2), y(2), x(1), y(0)]),
    ((false, Order::Render, 3, 4), &[x(2), y(2), x(3)], &[S, S << 1, S << 2]),
    ((true, Order::Depth, 3, 2), &[x(3), y(3)], &[y(1), x(2), y(2)]),
];
