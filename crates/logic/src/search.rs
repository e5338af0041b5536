//! Building blocks from short to long, on a sample of the instances.
//!
//! Each site keeps the conjunctions whose sets of rows are new. A conjunction is lifted to an item
//! of the site before, and the instance's own conjunctions are the features. Items are joined in
//! colexicographic order: the least conjunction with a given set of rows then extends another
//! least one, so dropping repeats loses no set, and a budget is spent on the first items.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::HashSet;
use foldhash::quality::FixedState;
use propstar_core::{Context, Result};
use propstar_features::{Comparison, Condition, Test};
use rayon::prelude::*;

use crate::Logic;
use crate::bias::Bias;
use crate::bits::{self, Bits};
use crate::program::Block;
use crate::reduce::Frontier;
use crate::unfold::{Cache, Unfolding};

/// The work of handling a candidate, whatever its number of rows.
const OVERHEAD: usize = 64;
/// The most candidates made at once, and the least work that is worth a thread.
const BATCH: usize = 4096;
const GRAIN: usize = 1 << 16;

/// A literal or a lifted conjunction, with the rows for which it holds.
struct Candidate {
    block: Block,
    rows: Bits,
    variables: usize,
}

/// A block that may be joined with others of its site.
struct Item {
    block: usize,
    rows: Arc<Bits>,
    size: usize,
    variables: usize,
}

/// Positions among a site's items, rising.
type Conjunction = Vec<usize>;

#[derive(Default)]
struct Site {
    items: Vec<Item>,
    /// The conjunctions of each size, in order of their last item.
    conjunctions: Vec<Vec<Conjunction>>,
    /// The hashes of the sets of rows so far. A collision could only lose a feature.
    seen: HashSet<u64>,
    frontiers: Vec<Frontier>,
    /// What each site below has lifted in this round.
    arrivals: BTreeMap<usize, Vec<Candidate>>,
}

/// What the search found.
pub(crate) struct Found {
    pub blocks: Vec<Block>,
    /// The blocks that are features, shortest first.
    pub features: Vec<usize>,
    /// The first length that was not searched whole, and the setting that stopped it.
    pub cut: Option<(usize, &'static str)>,
}

pub(crate) struct Search<'a> {
    params: &'a Logic,
    bias: &'a Bias,
    unfolding: &'a Unfolding<'a>,
    context: &'a Context,
    sites: Vec<Site>,
    found: Found,
    length: usize,
    work: usize,
    /// The ones that further features may add to the sample's matrix.
    entries: f64,
    is_full: bool,
}

fn hash(rows: &[u64]) -> u64 {
    FixedState::default().hash_one(rows)
}

/// Whether two blocks test one term, and one of them for equality. Such a term stands for a
/// constant or for another row's value, so a second test of it would decompose, or say nothing.
fn tests_again(a: &Block, b: &Block) -> bool {
    let (Block::Test(a), Block::Test(b)) = (a, b) else { return false };
    let equates = |test: &Test| {
        matches!(
            test,
            Test::Value(_, Condition::Equals(_))
                | Test::Compare(_, Comparison::Equal | Comparison::Unequal, _)
        )
    };
    (equates(a) || equates(b)) && a.terms().iter().any(|term| b.terms().contains(term))
}

impl<'a> Search<'a> {
    /// `unfolding` holds a sample of `instances` training instances. With the `classes` of the
    /// sample, blocks are pruned as RelF prunes them.
    pub fn run(
        params: &'a Logic,
        bias: &'a Bias,
        unfolding: &'a Unfolding<'a>,
        (instances, classes): (usize, Option<&[u32]>),
        context: &'a Context,
    ) -> Result<Found> {
        let per_instance = params.entries_per_instance as f64
            + params.spare_entries as f64 / instances.max(1) as f64;
        let mut search = Self {
            params,
            bias,
            unfolding,
            context,
            sites: (0..bias.tree.len()).map(|_| Site::default()).collect(),
            found: Found { blocks: Vec::new(), features: Vec::new(), cut: None },
            length: 0,
            work: 0,
            entries: per_instance * unfolding.owners(0).len() as f64,
            is_full: false,
        };
        let depth = |site| bias.tree.sites_from(site).count() - 1;
        let is_open =
            |&site: &usize| depth(site) <= params.variables && !unfolding.owners(site).is_empty();
        let mut open: Vec<usize> = bias.tree.sites().filter(is_open).collect();
        // Deep sites lift into shallow ones, and small sites leave work for large ones.
        open.sort_by_key(|&site| (std::cmp::Reverse(depth(site)), unfolding.owners(site).len()));
        for &site in &open {
            let (owners, state) = (unfolding.owners(site), &mut search.sites[site]);
            state.seen.insert(hash(&bits::all(owners.len())));
            state.conjunctions = vec![Vec::new(); params.literals + 1];
            if let Some(classes) = classes.filter(|_| site > 0) {
                let classes: Vec<u32> = owners.iter().map(|&i| classes[i as usize]).collect();
                state.frontiers = Frontier::of_each_class(&classes).collect();
            }
        }
        let stage = context.stage("Building first-order features", params.literals as u64);
        while search.length < params.literals && !search.is_full {
            search.length += 1;
            let due: Vec<usize> =
                open.iter().copied().filter(|&site| depth(site) <= search.length).collect();
            for (position, &site) in due.iter().enumerate() {
                // Equal shares of the work that is left; what a site does not use is passed on.
                let share = params.work.saturating_sub(search.work) / (due.len() - position);
                search.grow(site, search.length - depth(site), share)?;
            }
            stage.advance(1)?;
        }
        Ok(search.found)
    }

    fn note_cut(&mut self, setting: &'static str) {
        self.found.cut.get_or_insert((self.length, setting));
    }

    /// Makes a site's conjunctions of one size, and lifts them, for about `share` of work.
    fn grow(&mut self, site: usize, size: usize, share: usize) -> Result<()> {
        let limit = self.work + share;
        let mut lifted = Vec::new();
        let arrivals = std::mem::take(&mut self.sites[site].arrivals);
        let own_limit = if arrivals.is_empty() { limit } else { limit - share / 2 };
        match size {
            0 => {
                let rows = bits::all(self.unfolding.owners(site).len());
                self.keep(site, 0, vec![(Vec::new(), Arc::new(rows))], &mut lifted);
            }
            1 => self.test(site, own_limit, &mut lifted)?,
            _ => self.join(site, size, own_limit, &mut lifted)?,
        }
        // In turns, so that a budget cuts every site below alike. The instance's arrivals are
        // paid for already, and are not lifted again.
        let mut queues: Vec<_> = arrivals.into_values().map(Vec::into_iter).collect();
        while !queues.is_empty() && !self.is_full {
            self.context.check()?;
            if site > 0 && self.work > limit {
                self.note_cut("work");
                break;
            }
            for candidate in queues.iter_mut().filter_map(Iterator::next) {
                self.add_item(site, size, candidate, &mut lifted);
            }
            queues.retain(|queue| queue.len() > 0);
        }
        if !lifted.is_empty() {
            self.sites[self.bias.tree.site_before(site)].arrivals.insert(site, lifted);
        }
        Ok(())
    }

    /// Tries the site's single literals.
    fn test(&mut self, site: usize, limit: usize, lifted: &mut Vec<Candidate>) -> Result<()> {
        let Bias { tree, literals, .. } = self.bias;
        let start = literals.partition_point(|block| tree.site_of_block(block) < site);
        let end = literals.partition_point(|block| tree.site_of_block(block) <= site);
        let mut cache = Cache::default();
        for (position, block) in literals.iter().enumerate().take(end).skip(start) {
            self.context.check()?;
            // A wide instance table leaves room for the rows around it.
            let is_crowded = site == 0
                && tree.sites().nth(1).is_some()
                && 2 * self.found.features.len() >= self.params.max_features;
            if self.work > limit || self.is_full || is_crowded {
                self.note_cut(if is_crowded { "max_features" } else { "work" });
                break;
            }
            self.work += OVERHEAD + self.unfolding.owners(site).len() / 4;
            let rows = self.unfolding.evaluate(position, &[], &mut cache);
            self.add_item(site, 1, Candidate { block: block.clone(), rows, variables: 0 }, lifted);
        }
        Ok(())
    }

    fn add_item(&mut self, site: usize, size: usize, new: Candidate, lifted: &mut Vec<Candidate>) {
        let rows = Arc::new(new.rows);
        self.work += OVERHEAD + 2 * rows.len();
        if self.is_frequent(site, &rows) && self.admit(site, hash(&rows), &rows) {
            let (items, block) = (&mut self.sites[site].items, self.found.blocks.len());
            let conjunction = vec![items.len()];
            items.push(Item { block, rows: rows.clone(), size, variables: new.variables });
            self.found.blocks.push(new.block);
            self.keep(site, size, vec![(conjunction, rows)], lifted);
        }
    }

    /// Tries each item after each shorter conjunction of earlier items.
    fn join(
        &mut self,
        site: usize,
        size: usize,
        limit: usize,
        lifted: &mut Vec<Candidate>,
    ) -> Result<()> {
        if site == 0 && !self.params.decomposable {
            return Ok(());
        }
        let rows = self.unfolding.owners(site).len();
        let cost = OVERHEAD + 3 * rows.div_ceil(64);
        let items = self.sites[site].items.len();
        // The next item, and the next conjunction to put before it.
        let (mut item, mut prefix) = (0, 0);
        while item < items && !self.is_full {
            self.context.check()?;
            // A candidate may cost a lift too, so a batch takes only a part of what is left.
            let room = limit.saturating_sub(self.work) / (4 * cost + rows / 4);
            let state = &self.sites[site];
            let mut batch = Vec::new();
            while item < items && batch.len() < room.clamp(1, BATCH) {
                let prefixes = &state.conjunctions[size - state.items[item].size];
                match prefixes.get(prefix).filter(|p| p.last().is_some_and(|&last| last < item)) {
                    Some(found) => {
                        batch.push((found, item));
                        prefix += 1;
                    }
                    None => (item, prefix) = (item + 1, 0),
                }
            }
            if self.work > limit && !batch.is_empty() {
                self.note_cut("work");
                break;
            }
            let intersect = |&(prefix, item): &(&Conjunction, usize)| {
                self.may_join(site, prefix, item).then_some(())?;
                let mut rows = Bits::clone(&state.items[item].rows);
                prefix.iter().for_each(|&i| bits::intersect(&mut rows, &state.items[i].rows));
                let hash = self.is_frequent(site, &rows).then(|| hash(&rows))?;
                (!state.seen.contains(&hash)).then(|| ([prefix, &[item][..]].concat(), rows, hash))
            };
            let made: Vec<_> =
                batch.par_iter().with_min_len(1 + GRAIN / cost).filter_map(intersect).collect();
            self.work += cost * batch.len();
            let mut admitted = Vec::new();
            for (conjunction, rows, hash) in made {
                let rows = Arc::new(rows);
                // Pruning costs more as its frontier grows, so it can exhaust a share by itself.
                if self.work > limit && !self.sites[site].frontiers.is_empty() {
                    self.note_cut("work");
                } else if self.admit(site, hash, &rows) {
                    admitted.push((conjunction, rows));
                }
            }
            self.keep(site, size, admitted, lifted);
        }
        Ok(())
    }

    /// Whether the limits on reuse, recall and variables allow this conjunction.
    fn may_join(&self, site: usize, prefix: &[usize], item: usize) -> bool {
        let items = &self.sites[site].items;
        let step = |item: usize| match self.found.blocks[items[item].block] {
            Block::Exists(variable, _) => Some(variable),
            Block::Test(_) => None,
        };
        let copies = |new| prefix.iter().filter(|&&other| step(other) == Some(new)).count();
        let above = self.bias.tree.sites_from(site).count() - 1;
        let below: usize = prefix.iter().chain([&item]).map(|&i| items[i].variables).sum();
        let block = |item: usize| &self.found.blocks[items[item].block];
        prefix.len() < self.params.reuse
            && !prefix.iter().any(|&other| tests_again(block(other), block(item)))
            && step(item).is_none_or(|new| copies(new) < self.params.recall)
            && above + below <= self.params.variables
    }

    /// Whether enough instances own one of the rows. Refining a block never adds any.
    fn is_frequent(&self, site: usize, rows: &[u64]) -> bool {
        let (owners, mut last) = (self.unfolding.owners(site), None);
        let mut new_owners =
            bits::ones(rows).filter(|&row| last.replace(owners[row]) != Some(owners[row]));
        new_owners.nth(self.params.min_coverage - 1).is_some()
    }

    /// Whether a set of rows is new and relevant and, for a feature, whether there is room.
    fn admit(&mut self, site: usize, hash: u64, rows: &Arc<Bits>) -> bool {
        let state = &mut self.sites[site];
        if self.is_full || !state.seen.insert(hash) {
            return false;
        }
        if site > 0 {
            if state.frontiers.is_empty() {
                return true;
            }
            self.work += 8 * rows.len();
            let frontiers = state.frontiers.iter_mut();
            return frontiers.fold(false, |any, f| any | f.admit(rows, &mut self.work));
        }
        let instances = self.unfolding.owners(0).len();
        self.entries -= if self.params.negation { instances } else { bits::count(rows) } as f64;
        // The set of all instances was seen first, and is no feature.
        let is_crowded = state.seen.len() - 1 > self.params.max_features;
        self.is_full = is_crowded || self.entries < 0.0;
        if self.is_full {
            self.note_cut(if is_crowded { "max_features" } else { "spare_entries" });
        }
        !self.is_full
    }

    /// Records admitted conjunctions, and makes each a feature or lifts it.
    fn keep(
        &mut self,
        site: usize,
        size: usize,
        admitted: Vec<(Conjunction, Arc<Bits>)>,
        lifted: &mut Vec<Candidate>,
    ) {
        let items = &self.sites[site].items;
        let block = |parts: &[usize]| {
            Block::Exists(site, parts.iter().map(|&item| items[item].block).collect())
        };
        if site == 0 {
            for (conjunction, _) in &admitted {
                let Found { blocks, features, .. } = &mut self.found;
                if let [item] = conjunction[..] {
                    features.push(items[item].block);
                } else {
                    features.push(blocks.len());
                    blocks.push(block(conjunction));
                }
            }
        } else {
            let (unfolding, before) = (self.unfolding, self.bias.tree.site_before(site));
            let lift = |(conjunction, rows): &(Conjunction, Arc<Bits>)| Candidate {
                block: block(conjunction),
                rows: unfolding.lift(site, before, rows),
                variables: 1 + conjunction.iter().map(|&i| items[i].variables).sum::<usize>(),
            };
            let words = unfolding.owners(site).len().div_ceil(64);
            let start = lifted.len();
            lifted.par_extend(admitted.par_iter().with_min_len(1 + GRAIN / (8 * words)).map(lift));
            let cost = |new: &Candidate| {
                2 * (OVERHEAD + words) + 8 * new.rows.len() + bits::count(&new.rows)
            };
            self.work += lifted[start..].iter().map(cost).sum::<usize>();
        }
        self.sites[site].conjunctions[size].extend(admitted.into_iter().map(|new| new.0));
    }
}
