//! Cuts a grid of workgroups into dispatches of a limited size.

/// The start and the size of boxes that cover a grid. Each holds at most `most` workgroups, and they
/// follow each other in the order of x, then y, then z.
pub(crate) fn batches(start: [u32; 3], groups: [u32; 3], most: u32) -> impl Iterator<Item = [[u32; 3]; 2]> {
    let mut room = most;
    let size = groups.map(|count| {
        let taken = count.min(room).max(1);
        room /= taken;
        taken
    });
    let along = move |axis: usize| {
        let steps = (0..groups[axis]).step_by(size[axis] as usize);
        steps.map(move |at| (start[axis] + at, size[axis].min(groups[axis] - at)))
    };
    let rows = along(2).flat_map(move |z| along(1).map(move |y| (y, z)));
    rows.flat_map(move |(y, z)| along(0).map(move |x| [[x.0, y.0, z.0], [x.1, y.1, z.1]]))
}

#[cfg(test)]
mod tests {
    use super::batches;

    #[test]
    fn boxes_hold_whole_rows_or_parts_of_one() {
        let cut = |most| batches([10, 0, 0], [3, 3, 1], most).collect::<Vec<_>>();
        assert_eq!(cut(9), [[[10, 0, 0], [3, 3, 1]]]);
        assert_eq!(cut(7), [[[10, 0, 0], [3, 2, 1]], [[10, 2, 0], [3, 1, 1]]]);
        assert_eq!(cut(2)[..3], [[[10, 0, 0], [2, 1, 1]], [[12, 0, 0], [1, 1, 1]], [[10, 1, 0], [2, 1, 1]]]);
    }
}
