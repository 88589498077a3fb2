//! From a descriptor in registers to a binding: through the plan, or else through a table.

use puck_features::Feature;
use puck_hardware::descriptor::{Field, ImageDescriptor};

use super::origin::sources;
use super::{Outcome, View};
use crate::ir::{self, Access, Node, Op, Space, Type};
use crate::lift::memory::field;
use crate::lift::{Lifter, Result, Role};
use crate::plan::{Patch, ROW_DWORDS, Sort, hash};
use crate::{Array, Cause, ImageAccess, ImagePurpose, ImageUse, SamplerUse, Supplied};

/// The most classes of one table. Each has a copy of the instruction.
const MAX_CLASSES: u32 = 48;

/// The most images and samplers of one shader. Each new one is held against all the others.
const MAX_BINDINGS: u32 = 4096;

/// The most copies of an instruction that stand in for descriptor indexing.
const MAX_COPIES: u32 = 256;

/// A descriptor of a known class.
#[derive(Clone, Copy)]
pub(super) struct Resource<'b> {
    /// A sampler's last four are zero.
    pub words: [Node<'b>; 8],
    /// A descriptor that has the class and nothing else.
    pub class: [u32; 8],
    element: Option<Element<'b>>,
}

/// The place of a descriptor that the shader has chosen.
#[derive(Clone, Copy)]
struct Element<'b> {
    array: Array,
    length: u32,
    index: Node<'b>,
}

/// A binding, and which of its elements is meant if it has several.
#[derive(Clone, Copy)]
pub(super) struct Bound<'b> {
    pub binding: u16,
    length: u32,
    index: Node<'b>,
}

/// A row of a table's index.
struct Row<'b> {
    words: [Node<'b>; 8],
    /// Zero if the table lacks the descriptor.
    class: Node<'b>,
    /// Its place in the class.
    index: Node<'b>,
}

impl<'b> Row<'b> {
    fn at(address: Node<'b>) -> Self {
        let load = Op::Load(Access { space: Space::Device, bytes: 16, alignment: 16, coherent: false });
        let part = |offset: u32| address.builder.word(16).apply_with(load, Type::Words(4), address + offset);
        let parts = [0, 16, 32].map(part);
        let dword = |at: usize| parts[at / 4].component(at % 4);
        Self { words: std::array::from_fn(dword), class: dword(8).pair(dword(9)), index: dword(10) }
    }
}

impl<'b> Resource<'b> {
    pub fn field(&self, place: Field) -> Node<'b> {
        field(&self.words, place)
    }

    pub fn is_planned(&self) -> bool {
        self.element.is_none()
    }

    /// Replaces a field of a planned descriptor by a planned value.
    pub fn replace(&mut self, place: Field, value: Node<'b>) {
        self.words[place.word] = self.words[place.word] & !place.mask() | value << place.low;
    }

    /// The descriptor with other values in some fields.
    pub fn with(mut self, fields: &[(Field, u32)]) -> Self {
        for &(place, value) in fields {
            self.replace(place, self.words[0].like(value));
            self.element.iter_mut().for_each(|element| element.array.patch.put(place, value));
        }
        self
    }

    fn length(&self) -> u32 {
        self.element.map_or(1, |element| element.length)
    }

    fn bound(&self, binding: usize) -> Bound<'b> {
        let index = self.element.filter(|element| element.length > 1).map(|element| element.index);
        Bound {
            binding: binding as u16,
            length: self.length(),
            index: index.unwrap_or(self.words[0].builder.none()),
        }
    }
}

impl<'b> Lifter<'b, '_> {
    /// Lifts `body` for the class that a descriptor is of, or for each that it may be of. A null image, and a
    /// descriptor that its table lacks, yield `absent`.
    pub(super) fn by_class(
        &mut self,
        words: [Node<'b>; 8],
        sort: Sort,
        absent: &dyn Fn(&[Node<'b>; 8]) -> Outcome<'b>,
        body: &mut dyn FnMut(&mut Self, Resource<'b>) -> Result<Outcome<'b>>,
    ) -> Result<Outcome<'b>> {
        if words.iter().all(|word| word.is_planned()) {
            return match self.planner.fix_class(&words, sort) {
                0 => Ok(absent(&words)),
                class => body(self, Resource { words, class: sort.example(class), element: None }),
            };
        }
        let what =
            if matches!(sort, Sort::Image(_)) { "an image descriptor" } else { "a sampler descriptor" };
        let sources = sources(&words[..sort.dwords()], self.planner)?.ok_or(Cause::RunTime(what))?;
        let place = self.place_of(&words[..sort.dwords()], &sources);
        let (table, classes) =
            self.planner.table(&sources, (sort, place.is_some()), self.indexes_descriptors());
        Cause::limit("kinds of descriptor in one table", classes.len(), MAX_CLASSES)?;
        let address = place.map(|place| self.row_at(table, place));
        let row = address.map_or_else(|| Row { words, ..self.look_up(&words, table) }, Row::at);
        let mut outcomes = Vec::with_capacity(classes.len());
        for (class, length) in classes {
            let element =
                Element { array: Array { table, class, patch: Patch::NONE }, length, index: row.index };
            self.b.begin_if(row.class.equals(self.b.constant(Type::U64, class)));
            let resource = Resource { words: row.words, class: sort.example(class), element: Some(element) };
            outcomes.push(body(self, resource)?.map(Node::bits));
            self.b.begin_else();
        }
        // The row is read again here, since most instructions need its descriptor nowhere else.
        let words = address.map_or(words, |address| Row::at(address).words);
        let is_null =
            field(&words, ImageDescriptor::KIND).less(8) | field(&words, ImageDescriptor::FORMAT).equals(0);
        self.report_missing(!(is_null & self.b.truth(matches!(sort, Sort::Image(_)))))?;
        Ok(outcomes.into_iter().rfold(absent(&words).map(Node::bits), |other, own| {
            let branch = self.b.end_if();
            std::array::from_fn(|at| self.b.phi(branch, own[at], other[at]))
        }))
    }

    fn indexes_descriptors(&self) -> bool {
        Feature::DESCRIPTOR_INDEXING.iter().all(|&feature| self.program.options.enabled.has(feature))
    }

    /// The row that has a descriptor, or else an empty one.
    fn look_up(&self, words: &[Node<'b>; 8], table: u16) -> Row<'b> {
        let b = self.b;
        let (rows, mask) = (b.supplied(Supplied::Table(table)), b.supplied(Supplied::TableMask(table)));
        let first = hash(words) & mask;
        b.begin_loop();
        let row = b.loop_phi(first, true);
        let found = Row::at(rows + (row * (4 * ROW_DWORDS)).pair(0));
        let difference = (0..8).fold(b.word(0), |bits, at| bits | found.words[at] ^ words[at]);
        b.carry(row, (row + 1) & mask);
        b.end_loop(found.class.is_nonzero() & difference.is_nonzero());
        found
    }

    /// Reports that the instruction cannot use the descriptor that it was given, where that is `missing`.
    pub(super) fn report_missing(&self, missing: Node<'b>) -> Result<()> {
        let needed = match self.program.role {
            Role::Pixel(_) => Some(Feature::FragmentStoresAndAtomics),
            Role::Vertex(_) => Some(Feature::VertexPipelineStoresAndAtomics),
            _ => None,
        };
        if let Some(feature) = needed.filter(|&feature| !self.program.options.enabled.has(feature)) {
            return Err(Cause::NeedsFeature {
                what: "a descriptor that is chosen at run time",
                feature,
                register: None,
            });
        }
        let b = self.b;
        b.when((self.exec() & missing).any(), || {
            let mark = b.vector(&[b.word(u32::MAX); 2]);
            b.supplied(Supplied::Fault).apply_with(Op::Host(ir::Host::NoteFault), Type::Void, mark);
        });
        Ok(())
    }

    pub(super) fn bind(&mut self, view: View<'b>, access: ImageAccess, purpose: ImagePurpose) -> Bound<'b> {
        let (image, bound) = (view.resource, &mut self.findings.images);
        let number = view.number(access, purpose);
        let usage = ImageUse { kind: view.kind, number, access, purpose, length: image.length() };
        // Loads and stores of a storage image share its binding.
        let plain = |usage: ImageUse| match usage.purpose {
            ImagePurpose::Write => ImageUse { purpose: ImagePurpose::Read, ..usage },
            _ => usage,
        };
        let array = image.element.map(|element| element.array);
        let binding = self.planner.image(image.words, array, |at| plain(bound[at]) == plain(usage));
        bound.extend((binding == bound.len()).then_some(usage));
        if purpose == ImagePurpose::Write {
            bound[binding].purpose = purpose;
        }
        image.bound(binding)
    }

    pub(super) fn bind_sampler(&mut self, sampler: Resource<'b>, usage: SamplerUse) -> Bound<'b> {
        let (usage, bound) = (SamplerUse { length: sampler.length(), ..usage }, &mut self.findings.samplers);
        let ([a, b, c, d, ..], array) = (sampler.words, sampler.element.map(|element| element.array));
        let binding = self.planner.sampler([a, b, c, d], array, |at| bound[at] == usage);
        bound.extend((binding == bound.len()).then_some(usage));
        sampler.bound(binding)
    }

    /// An instruction on an image and perhaps a sampler. Its last two operands are `bundles`.
    pub(super) fn on_elements(
        &self,
        (kind, result): (ir::ImageOp, Type),
        (image, sampler): (Bound<'b>, Option<Bound<'b>>),
        [lanes, coordinates]: [Node<'b>; 2],
        bundles: [Node<'b>; 2],
    ) -> Result<Node<'b>> {
        let b = self.b;
        let bindings = self.findings.images.len() + self.findings.samplers.len();
        Cause::limit("images and samplers", bindings, MAX_BINDINGS)?;
        let sampler = sampler.unwrap_or(Bound { binding: 0, length: 1, index: b.none() });
        let op = Op::Image(ir::Image { kind, image: image.binding, sampler: sampler.binding });
        let build = |image: Node<'b>, sampler: Node<'b>| {
            let place = b.add(Op::Bundle, Type::Void, &[coordinates.value, image.value, sampler.value]);
            b.add(op, result, &[lanes.value, place.value, bundles[0].value, bundles[1].value])
        };
        if self.indexes_descriptors() {
            return Ok(build(image.index, sampler.index));
        }
        let copies = image.length as usize * sampler.length as usize;
        Cause::limit("descriptors to choose from without descriptor indexing", copies, MAX_COPIES)?;
        Ok(image.by_branches(0..image.length, &|image| {
            sampler.by_branches(0..sampler.length, &|sampler| build(image, sampler))
        }))
    }
}

impl<'b> Bound<'b> {
    /// Builds `body` for each of `elements` as a constant, and branches to the one that is meant.
    fn by_branches(&self, elements: std::ops::Range<u32>, body: &dyn Fn(Node<'b>) -> Node<'b>) -> Node<'b> {
        let (b, middle) = (self.index.builder, elements.start.midpoint(elements.end));
        match elements.len() {
            _ if self.length == 1 => body(b.none()),
            1 => body(b.word(middle)),
            _ => b.branch(
                self.index.less(middle),
                || self.by_branches(elements.start..middle, body),
                || self.by_branches(middle..elements.end, body),
            ),
        }
    }
}
