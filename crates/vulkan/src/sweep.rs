//! When a table whose entries go stale unannounced starts again.

/// No table is looked through before it has grown by this many entries.
const FEW: usize = 32;

/// A table is looked through each time that it has doubled, and starts again if most of it is stale. So it stays
/// within a few times its live entries, at a constant cost for each.
#[derive(Default)]
pub(crate) struct Sweep {
    /// How many entries the last look has left.
    left: usize,
}

impl Sweep {
    /// Whether a table of `count` entries, of which `stale` counts the useless ones, is to be emptied now.
    #[inline]
    pub fn is_due(&mut self, count: usize, stale: impl FnOnce() -> usize) -> bool {
        self.left = self.left.min(count);
        if count <= 2 * self.left + FEW {
            return false;
        }
        let is_due = stale() > count / 2;
        self.left = if is_due { 0 } else { count };
        is_due
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_stays_near_its_live_entries_and_is_seldom_looked_through() {
        for live in [1, 100, 100_000] {
            let (mut sweep, mut count, mut looked, mut most) = (Sweep::default(), 0usize, 0, 0);
            for _ in 0..100_000 {
                count += 1;
                most = most.max(count);
                let stale = || {
                    looked += count;
                    count.saturating_sub(live)
                };
                if sweep.is_due(count, stale) {
                    count = 0;
                }
            }
            assert!(
                (live..=4 * live + FEW + 1).contains(&most) && looked <= 200_000,
                "{live} {most} {looked}"
            );
        }
    }
}
