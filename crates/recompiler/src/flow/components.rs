//! Strongly connected components, by Tarjan's algorithm without recursion.

/// The numbers of some blocks, most often of one or two.
pub(super) type Blocks = smallvec::SmallVec<[usize; 4]>;

/// The components of the nodes that `roots` reach, such that edges only lead to later ones.
///
/// Nodes are numbered below `count`. Of two components that no path orders, the one that is reached
/// by the later edge or root comes first.
pub(super) fn components<I: Iterator<Item = usize>>(
    count: usize,
    roots: impl Iterator<Item = usize>,
    successors: impl Fn(usize) -> I,
) -> Vec<Blocks> {
    const UNSEEN: usize = 0;
    const DONE: usize = usize::MAX;
    let (mut low, mut seen) = (vec![UNSEEN; count], 0);
    let (mut stack, mut path, mut found) =
        (Vec::with_capacity(count), Vec::with_capacity(count), Vec::with_capacity(count));
    for root in roots {
        let mut next = Some(root).filter(|&root| low[root] == UNSEEN);
        loop {
            if let Some(node) = next.take() {
                seen += 1;
                low[node] = seen;
                path.push((node, seen, stack.len(), successors(node)));
                stack.push(node);
            }
            let Some((node, number, depth, edges)) = path.last_mut() else { break };
            let node = *node;
            match edges.next() {
                Some(target) if low[target] == UNSEEN => next = Some(target),
                Some(target) => low[node] = low[node].min(low[target]),
                None => {
                    if low[node] == *number {
                        let component = Blocks::from_slice(&stack[*depth..]);
                        stack.truncate(*depth);
                        component.iter().for_each(|&member| low[member] = DONE);
                        found.push(component);
                    }
                    path.pop();
                    if let Some(&(parent, ..)) = path.last() {
                        low[parent] = low[parent].min(low[node]);
                    }
                }
            }
        }
    }
    found.reverse();
    found
}
