pub fn votes_only_skip(_: &super::Graph, _: bool, _: &[usize]) -> bool {
    false
}
