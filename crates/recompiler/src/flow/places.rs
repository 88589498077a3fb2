//! Which instruction has been decoded at each site.

use rustc_hash::FxHashMap;

use super::graph::Site;

/// The dwords of code that share a page.
const PAGE: usize = 32;

/// Code is read in runs, so most look-ups are on the page of the one before.
pub(super) struct Places {
    /// For each dword, one more than the index of the instruction that starts there, or zero.
    pages: Vec<[u32; PAGE]>,
    /// By their first sites.
    numbers: FxHashMap<Site, usize>,
    last: (Site, usize),
}

impl Places {
    pub fn new() -> Self {
        let (mut pages, mut numbers) =
            (Vec::with_capacity(7), FxHashMap::with_capacity_and_hasher(7, Default::default()));
        pages.push([0; PAGE]);
        numbers.insert(Site::START, 0);
        Self { pages, numbers, last: (Site::START, 0) }
    }

    pub fn get(&mut self, site: Site) -> Option<usize> {
        (*self.entry(site) as usize).checked_sub(1)
    }

    pub fn insert(&mut self, site: Site, index: usize) {
        *self.entry(site) = index as u32 + 1;
    }

    #[inline]
    fn entry(&mut self, site: Site) -> &mut u32 {
        let first = Site { offset: site.offset & !(4 * PAGE as i64 - 1), ..site };
        if self.last.0 != first {
            self.turn_to(first);
        }
        &mut self.pages[self.last.1][site.offset as usize / 4 % PAGE]
    }

    #[inline(never)]
    fn turn_to(&mut self, first: Site) {
        let number = *self.numbers.entry(first).or_insert_with(|| {
            self.pages.push([0; PAGE]);
            self.pages.len() - 1
        });
        self.last = (first, number);
    }
}
