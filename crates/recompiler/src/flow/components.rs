//! Strongly connected components, by Tarjan's algorithm without recursion.

const UNSEEN: u32 = 0;
const DONE: u32 = u32::MAX;

/// The memory for searches of one graph.
pub(super) struct Components {
    low: Vec<u32>,
    stack: Vec<usize>,
    path: Vec<Visit>,
}

struct Visit {
    node: usize,
    /// The node's place on the stack, counted from one.
    number: u32,
    /// The successors that are still to be followed, the next one first.
    left: [Option<u32>; 2],
}

impl Components {
    /// For nodes that are numbered below `count`.
    pub fn new(count: usize) -> Self {
        Self { low: vec![UNSEEN; count], stack: Vec::with_capacity(count), path: Vec::with_capacity(count) }
    }

    /// Lets a node be found again.
    pub fn forget(&mut self, node: usize) {
        self.low[node] = UNSEEN;
    }

    /// Shows `found` the components of the nodes that `root` reaches, but for those that were found before. Edges
    /// only lead to earlier ones.
    pub fn search(
        &mut self,
        root: usize,
        successors: impl Fn(usize) -> [Option<u32>; 2],
        mut found: impl FnMut(&[usize]),
    ) {
        let Self { low, stack, path } = self;
        let mut next = Some(root).filter(|&root| low[root] == UNSEEN);
        loop {
            if let Some(node) = next.take() {
                stack.push(node);
                low[node] = stack.len() as u32;
                path.push(Visit { node, number: low[node], left: successors(node) });
            }
            let Some(Visit { node, number, left: [first, second] }) = path.last_mut() else { return };
            let (node, number) = (*node, *number);
            match first.take().or_else(|| second.take()).map(|target| target as usize) {
                Some(target) if low[target] == UNSEEN => next = Some(target),
                Some(target) => low[node] = low[node].min(low[target]),
                None => {
                    if low[node] == number {
                        let members = &stack[number as usize - 1..];
                        members.iter().for_each(|&member| low[member] = DONE);
                        found(members);
                        stack.truncate(number as usize - 1);
                    }
                    path.pop();
                    if let Some(parent) = path.last() {
                        low[parent.node] = low[parent.node].min(low[node]);
                    }
                }
            }
        }
    }
}
