//! Sync objects: containers of one fence, or of a timeline of fences.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::fence::Fence;

/// Clones are the same object.
#[derive(Clone, Default)]
pub struct SyncObject(Arc<Mutex<Timeline>>);

/// Points in rising order. Each one's fence includes those before it; of the signalled points, only the
/// highest is kept.
#[derive(Default)]
struct Timeline(VecDeque<(u64, Fence)>);

impl Timeline {
    fn forget_passed_points(&mut self) {
        while self.0.get(1).is_some_and(|(_, fence)| fence.is_signalled()) {
            self.0.pop_front();
        }
    }
}

impl SyncObject {
    pub fn reset(&self) {
        self.0.lock().0.clear();
    }

    /// Adds a point. Point 0 replaces all that the object held.
    pub fn signal(&self, point: u64, mut fence: Fence) {
        let mut timeline = self.0.lock();
        if point == 0 {
            timeline.0.clear();
        }
        let mut point = point;
        if let Some((last, earlier)) = timeline.0.back() {
            point = point.max(*last);
            fence.include(earlier);
        }
        timeline.0.push_back((point, fence));
        timeline.forget_passed_points();
    }

    /// The fence that signals when `point` is reached, if one has been submitted. Point 0 is the latest.
    pub fn fence(&self, point: u64) -> Option<Fence> {
        let points = &self.0.lock().0;
        let found = match point {
            0 => points.back(),
            _ => points.get(points.partition_point(|(value, _)| *value < point)),
        };
        found.map(|(_, fence)| fence.clone())
    }

    pub fn highest_submitted(&self) -> u64 {
        self.0.lock().0.back().map_or(0, |(point, _)| *point)
    }

    pub fn highest_signalled(&self) -> u64 {
        let mut timeline = self.0.lock();
        timeline.forget_passed_points();
        timeline.0.front().filter(|(_, fence)| fence.is_signalled()).map_or(0, |(point, _)| *point)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fence::Progress;

    #[test]
    fn a_point_is_reached_only_when_all_earlier_points_are() {
        let (slow, fast) = (Arc::<Progress>::default(), Arc::<Progress>::default());
        let object = SyncObject::default();
        object.signal(2, Fence::new(&slow, 1));
        object.signal(5, Fence::new(&fast, 1));
        fast.advance_to(1, || {});
        assert_eq!((object.highest_signalled(), object.highest_submitted()), (0, 5));
        assert!(!object.fence(3).unwrap().is_signalled());
        assert!(object.fence(6).is_none());

        slow.advance_to(1, || {});
        assert_eq!(object.highest_signalled(), 5);
        assert!(object.fence(1).unwrap().is_signalled());
    }

    #[test]
    fn a_binary_signal_replaces_the_fence() {
        let object = SyncObject::default();
        assert!(object.fence(0).is_none());
        object.signal(0, Fence::new(&Arc::default(), 1));
        assert!(!object.fence(0).unwrap().is_signalled());
        object.signal(0, Fence::default());
        assert!(object.fence(0).unwrap().is_signalled());
        object.reset();
        assert!(object.fence(0).is_none());
    }
}
