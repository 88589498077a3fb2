pub(crate) struct Planner;
