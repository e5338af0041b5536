//! The neighbourhoods of some instances, laid out so that a block is a set of bits.
//!
//! A row appears once for each way that an instance reaches it. So it has one owner, whose cutoff
//! applies, and one row above it at every site, against which it can be compared.

use foldhash::HashMap;
use propstar_core::Result;
use propstar_features::{Comparison, Condition, Literal, Term, Test};
use relsql::{Hop, Instance, Instances, NO_ROW, Reader};

use crate::bits::{self, Bits};
use crate::program::{Block, Tree};

/// A term bound to a database.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Source {
    variable: usize,
    reader: usize,
}

#[derive(Clone, Debug)]
enum Operation<'a> {
    Within(Source, f64, f64),
    /// The value has this fingerprint.
    Is(Source, u64),
    Meets(Source, &'a Condition),
    Compare(Source, Comparison, Source),
    Exists(usize, &'a [usize]),
}

/// A tree and its blocks, bound to a database.
#[derive(Clone, Debug)]
pub(crate) struct Machine<'a> {
    tree: &'a Tree,
    hops: Vec<Hop>,
    readers: Vec<Reader>,
    /// Each block's site and operation.
    operations: Vec<(usize, Operation<'a>)>,
}

impl<'a> Machine<'a> {
    pub fn new(tree: &'a Tree, blocks: &'a [Block], instances: &Instances) -> Result<Self> {
        let (mut readers, mut known) = (Vec::new(), HashMap::default());
        let mut source = |term: &'a Term| -> Result<Source> {
            let table = tree.table_of(term.variable);
            let reader = *known.entry((table, &term.attribute)).or_insert(readers.len());
            if reader == readers.len() {
                readers.push(instances.reader(table, &term.attribute)?);
            }
            Ok(Source { variable: term.variable, reader })
        };
        let mut operations = Vec::with_capacity(blocks.len());
        for block in blocks {
            let operation = match block {
                Block::Exists(variable, parts) => Operation::Exists(*variable, parts),
                Block::Test(test) => match &**test {
                    Test::Value(term, Condition::Within(low, high)) => Operation::Within(
                        source(term)?,
                        low.unwrap_or(f64::NEG_INFINITY),
                        high.unwrap_or(f64::INFINITY),
                    ),
                    Test::Value(term, Condition::Equals(cells)) => Operation::Is(
                        source(term)?,
                        Reader::fingerprint_of(cells.iter().map(Literal::value)),
                    ),
                    Test::Value(term, condition) => Operation::Meets(source(term)?, condition),
                    Test::Recent(term, span) => {
                        Operation::Within(source(term)?, f64::NEG_INFINITY, *span)
                    }
                    Test::Compare(left, comparison, right) => {
                        Operation::Compare(source(left)?, *comparison, source(right)?)
                    }
                },
            };
            operations.push((tree.site_of_block(block), operation));
        }
        let hops = tree.variables.iter().map(|variable| Ok(instances.hop(&variable.step)?));
        Ok(Self { tree, hops: hops.collect::<Result<_>>()?, readers, operations })
    }

    pub fn unfold<'b>(&'b self, instances: &'b [Instance]) -> Unfolding<'b> {
        let owners = (0..instances.len() as u32).collect();
        let rows = instances.iter().map(|at| at.row).collect();
        let mut layers = vec![Layer { rows, owners, ..Layer::default() }];
        for (variable, hop) in self.tree.variables.iter().zip(&self.hops) {
            let owners = &layers[self.tree.site_of(variable.from)].owners;
            let starts = layers[variable.from].rows.iter().zip(owners);
            let mut layer = Layer::default();
            if hop.is_lookup() {
                layer.rows.extend(starts.map(|(&row, &owner)| match row {
                    NO_ROW => NO_ROW,
                    _ => hop.one(row, instances[owner as usize]),
                }));
            } else {
                for (above, (&row, &owner)) in (0..).zip(starts).filter(|s| *s.1.0 != NO_ROW) {
                    for run in hop.rows(row, instances[owner as usize]) {
                        layer.rows.extend_from_slice(run);
                    }
                    layer.owners.resize(layer.rows.len(), owner);
                    layer.above.resize(layer.rows.len(), above);
                }
                layer.lasts = vec![0; layer.rows.len().div_ceil(64)];
                let mut end = 0;
                for group in layer.above.chunk_by(|a, b| a == b) {
                    end += group.len();
                    bits::insert(&mut layer.lasts, end - 1);
                }
            }
            layers.push(layer);
        }
        Unfolding { machine: self, instances, layers }
    }
}

/// The rows of one variable. A lookup has only `rows`, one for each row of its site.
#[derive(Debug, Default)]
struct Layer {
    rows: Vec<u32>,
    /// The position of the instance that reached each row.
    owners: Vec<u32>,
    /// The position, in the site before, of the row that each was reached from. It never falls.
    above: Vec<u32>,
    /// The last row of each run of `above`.
    lasts: Bits,
}

/// The values last read, which the tests of one term share.
#[derive(Debug, Default)]
pub(crate) struct Cache {
    numbers: (Option<Source>, Vec<f64>),
    fingerprints: (Option<Source>, Vec<u64>),
}

/// The rows that some instances reach at each variable.
#[derive(Debug)]
pub(crate) struct Unfolding<'a> {
    machine: &'a Machine<'a>,
    instances: &'a [Instance],
    layers: Vec<Layer>,
}

impl Unfolding<'_> {
    /// The position of the instance that reached each row of a site.
    pub fn owners(&self, site: usize) -> &[u32] {
        &self.layers[site].owners
    }

    /// The rows for which each block holds.
    pub fn run(&self) -> Vec<Bits> {
        let (mut done, mut cache) = (Vec::new(), Cache::default());
        for block in 0..self.machine.operations.len() {
            done.push(self.evaluate(block, &done, &mut cache));
        }
        done
    }

    /// The rows for which a block holds, given those of its parts.
    pub fn evaluate(&self, block: usize, done: &[Bits], cache: &mut Cache) -> Bits {
        let Machine { readers, operations, hops, .. } = self.machine;
        let (site, ref operation) = operations[block];
        match *operation {
            Operation::Within(source, low, high) => {
                let numbers =
                    self.cached(&mut cache.numbers, site, source, f64::NAN, Reader::number);
                bits::pack(numbers, |x| (low < x) & (x <= high))
            }
            Operation::Is(source, wanted) => {
                let null = Literal::Null.value().fingerprint();
                let cache = &mut cache.fingerprints;
                let values = self.cached(cache, site, source, null, Reader::fingerprint);
                bits::pack(values, |value| (value == wanted) & (wanted != null))
            }
            Operation::Meets(source, condition) => {
                let holds = |reader: &Reader, row, at| condition.holds(reader, row, at);
                bits::pack(&self.read(site, source, false, holds), |holds| holds)
            }
            Operation::Compare(left, comparison, right) => {
                let [a, b] = [left, right].map(|source| self.rows_at(site, source.variable));
                let (left, right) = (&readers[left.reader], &readers[right.reader]);
                let holds = a.iter().zip(&b).zip(self.owners(site)).map(|((&a, &b), &owner)| {
                    let at = self.instances[owner as usize];
                    a != NO_ROW && b != NO_ROW && comparison.holds((left, a), (right, b), at)
                });
                bits::pack(&holds.collect::<Vec<_>>(), |holds| holds)
            }
            Operation::Exists(variable, _) if variable > 0 && hops[variable - 1].is_lookup() => {
                bits::pack(&self.layers[variable].rows, |row| row != NO_ROW)
            }
            Operation::Exists(variable, parts) => {
                let mut rows = bits::all(self.owners(variable).len());
                parts.iter().for_each(|&part| bits::intersect(&mut rows, &done[part]));
                if variable == 0 { rows } else { self.lift(variable, site, &rows) }
            }
        }
    }

    /// The semi-join: the rows of the site `before` that reach one of `rows` at `site`.
    pub fn lift(&self, site: usize, before: usize, rows: &[u64]) -> Bits {
        let Layer { above, lasts, .. } = &self.layers[site];
        let mut lifted = vec![0; self.owners(before).len().div_ceil(64)];
        let mut carry = false;
        for ((&word, &last), above) in rows.iter().zip(lasts).zip(above.chunks(64)) {
            // Adding ones to a run carries into its last bit if and only if it holds a one.
            let sum;
            (sum, carry) = (word & !last).carrying_add(!last, carry);
            for bit in bits::ones_of((sum | word) & last) {
                bits::insert(&mut lifted, above[bit] as usize);
            }
        }
        lifted
    }

    /// The row of `variable` for each row of `site`, which is its own site or one below.
    fn rows_at(&self, site: usize, variable: usize) -> Vec<u32> {
        let tree = self.machine.tree;
        if site == tree.site_of(variable) {
            return self.layers[variable].rows.clone();
        }
        let rows = self.rows_at(tree.site_before(site), variable);
        self.layers[site].above.iter().map(|&above| rows[above as usize]).collect()
    }

    /// A value for each row of the source's own site, or `absent` where a lookup finds no row.
    fn read<T: Copy>(
        &self,
        site: usize,
        source: Source,
        absent: T,
        read: impl Fn(&Reader, u32, Instance) -> T,
    ) -> Vec<T> {
        let reader = &self.machine.readers[source.reader];
        let value = |(&row, &owner): (&u32, &u32)| match row {
            NO_ROW => absent,
            _ => read(reader, row, self.instances[owner as usize]),
        };
        self.layers[source.variable].rows.iter().zip(self.owners(site)).map(value).collect()
    }

    fn cached<'c, T: Copy>(
        &self,
        cache: &'c mut (Option<Source>, Vec<T>),
        site: usize,
        source: Source,
        absent: T,
        read: impl Fn(&Reader, u32, Instance) -> T,
    ) -> &'c [T] {
        if cache.0 != Some(source) {
            *cache = (Some(source), self.read(site, source, absent, read));
        }
        &cache.1
    }
}
