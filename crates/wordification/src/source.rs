//! Where items come from, by name, and how each item is hashed.

use propstar_core::random::mix;
use propstar_features::{Bins, Condition, Feature, Literal, Needs, Summary, Term, Test, Variable};
use relsql::{Path, Reader, Value};
use serde::{Deserialize, Serialize};

/// The rows at the end of a path, with their lookups. Variable 0 is such a row, and
/// `lookups[i]` introduces variable `i + 1`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Source {
    pub path: Path,
    pub lookups: Vec<Variable>,
    pub slots: Vec<Slot>,
    /// The slots whose values are joined into conjunctions.
    pub pairs: Vec<(usize, usize)>,
    /// Whether each row gives an item just for being there.
    pub presence: bool,
}

/// One way of turning one attribute into items.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Slot {
    pub term: Term,
    pub encoding: Encoding,
    /// Whether it gives items by itself, and not only in pairs.
    pub single: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Encoding {
    /// The value itself, or NULL.
    Exact,
    /// The value's range, or NULL.
    Ranges(Bins),
    /// The value's side of each edge, or NULL.
    Sides(Bins),
    /// Each word of a text.
    Words,
}

/// What a slot found in a row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Level {
    /// An exact value, or a word.
    Value(Vec<Literal>),
    /// A range; or twice an edge's position, plus 1 for its upper side; or [`NULL_CODE`].
    Code(u32),
}

pub(crate) const NULL_CODE: u32 = u32::MAX;

/// An item that was kept: no slot for a row's presence, one slot, or a conjunction of two.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Item {
    pub source: usize,
    pub parts: Vec<(usize, Level)>,
}

/// What makes the items of one slot differ from those of any other.
pub(crate) fn salt(source: usize, slot: usize) -> u64 {
    mix(source as u64, slot as u64)
}

pub(crate) fn presence_hash(source: usize) -> u64 {
    salt(source, usize::MAX)
}

/// Both hashes already look random, so one multiplication keeps their order apart.
#[inline]
pub(crate) fn pair_hash(a: u64, b: u64) -> u64 {
    a.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(32) ^ b
}

impl Level {
    pub fn hash(&self, source: usize, slot: usize) -> u64 {
        let level = match self {
            Self::Value(cells) => Reader::fingerprint_of(cells.iter().map(Literal::value)),
            Self::Code(code) => (*code).into(),
        };
        mix(salt(source, slot), level)
    }

    pub fn order(&self, other: &Self) -> std::cmp::Ordering {
        match (self, other) {
            (Self::Value(a), Self::Value(b)) => Literal::order(a, b),
            (Self::Code(a), Self::Code(b)) => a.cmp(b),
            (a, _) => matches!(a, Self::Code(_)).cmp(&matches!(other, Self::Code(_))),
        }
    }
}

impl Item {
    pub fn hash(&self) -> u64 {
        let parts = self.parts.iter().map(|(slot, level)| level.hash(self.source, *slot));
        parts.reduce(pair_hash).unwrap_or_else(|| presence_hash(self.source))
    }
}

impl Slot {
    /// The test that a level stands for, or `None` if this slot cannot give it.
    pub fn condition(&self, level: &Level) -> Option<Condition> {
        Some(match (&self.encoding, level) {
            (Encoding::Exact, Level::Value(cells)) => Condition::is(cells.clone()),
            (Encoding::Words, Level::Value(cells)) => match cells.first()?.value() {
                Value::Text(word) => Condition::HasWord(word.into()),
                _ => return None,
            },
            (Encoding::Ranges(_) | Encoding::Sides(_), Level::Code(NULL_CODE)) => Condition::IsNull,
            (Encoding::Ranges(bins), Level::Code(code)) => bins.condition(*code as usize),
            (Encoding::Sides(bins), Level::Code(code)) => {
                Bins::split_at(*bins.edges().get(*code as usize / 2)?).condition(*code as usize % 2)
            }
            _ => return None,
        })
    }
}

impl Source {
    /// The lookups from the path's end to a variable.
    pub fn steps_to(&self, variable: usize) -> Path {
        variable.checked_sub(1).map_or_else(Path::default, |i| {
            self.steps_to(self.lookups[i].from).then(self.lookups[i].step.clone())
        })
    }

    /// The table of a variable, when the instances are rows of `root`.
    pub fn table_of<'a>(&'a self, root: &'a str, variable: usize) -> &'a str {
        variable.checked_sub(1).map_or(self.path.end(root), |i| self.lookups[i].step.to())
    }

    pub fn describe(&self, root: &str, item: &Item) -> Option<Feature> {
        let mut feature = Feature::along(root, &self.path, Summary::Item);
        for (slot, level) in &item.parts {
            let slot = self.slots.get(*slot)?;
            let variable = feature.extend(self.path.0.len(), &self.steps_to(slot.term.variable).0);
            let term = Term::new(variable, slot.term.attribute.clone());
            feature.tests.push(Test::Value(term, slot.condition(level)?));
        }
        Some(feature)
    }

    pub fn add_needs(&self, root: &str, needs: &mut Needs) {
        self.path
            .0
            .iter()
            .chain(self.lookups.iter().map(|v| &v.step))
            .for_each(|step| needs.add_step(step));
        for slot in &self.slots {
            needs.add_attribute(self.table_of(root, slot.term.variable), &slot.term.attribute);
        }
    }

    pub fn is_well_formed(&self, root: &str) -> bool {
        let joined = |(i, v): (usize, &Variable)| {
            v.from <= i && v.step.is_lookup() && v.step.from() == self.table_of(root, v.from)
        };
        self.lookups.iter().enumerate().all(joined)
            && self.slots.iter().all(|slot| slot.term.variable <= self.lookups.len())
            && self.pairs.iter().all(|&(a, b)| a.max(b) < self.slots.len())
            && Feature::along(root, &self.path, Summary::Item).is_well_formed()
    }

    /// The source without the slots that give no item, alone or in a pair.
    pub fn without_idle_slots(&self) -> Self {
        let singles = (0..self.slots.len()).filter(|&i| self.slots[i].single).map(|i| vec![i]);
        let shapes = singles
            .chain(self.pairs.iter().map(|&(a, b)| vec![a, b]))
            .chain(self.presence.then(Vec::new));
        let item = |slots: Vec<usize>| Item {
            source: 0,
            parts: slots.into_iter().map(|i| (i, Level::Code(0))).collect(),
        };
        self.reduced_to(&mut shapes.map(item).collect::<Vec<_>>())
    }

    /// The source with only what `items` use. Their slots are renumbered to match.
    pub fn reduced_to(&self, items: &mut [Item]) -> Self {
        let mut slot_at = vec![None; self.slots.len()];
        items.iter().flat_map(|item| &item.parts).for_each(|(slot, _)| slot_at[*slot] = Some(0));
        let mut tree = Feature::along("", &Path::default(), Summary::Item);
        let mut slots = Vec::new();
        for (slot, at) in self.slots.iter().zip(&mut slot_at).filter(|(_, at)| at.is_some()) {
            *at = Some(slots.len());
            let variable = tree.extend(0, &self.steps_to(slot.term.variable).0);
            let term = Term::new(variable, slot.term.attribute.clone());
            slots.push(Slot { term, encoding: slot.encoding.clone(), single: false });
        }
        let (mut pairs, mut presence) = (Vec::new(), false);
        for item in items {
            item.parts.iter_mut().for_each(|(slot, _)| *slot = slot_at[*slot].unwrap_or_default());
            match item.parts[..] {
                [] => presence = true,
                [(slot, _)] => slots[slot].single = true,
                [(a, _), (b, _), ..] => pairs.push((a, b)),
            }
        }
        pairs.sort_unstable();
        pairs.dedup();
        Self { path: self.path.clone(), lookups: tree.variables, slots, pairs, presence }
    }
}
