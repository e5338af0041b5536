//! Choosing the items to keep.

use propstar_core::{Notice, NoticeKind, Sparse};
use rayon::prelude::*;
use relsql::Attribute;

use crate::Wordification;
use crate::count::{Bags, ItemMap, Numbering, assemble};
use crate::source::{Item, Source};
use crate::walk::{BoundSource, Witness};

/// Numbers every item that it meets.
#[derive(Default)]
pub(crate) struct Census {
    numbers: ItemMap,
    seen: Vec<(u64, Witness)>,
}

impl Numbering for Census {
    #[inline]
    fn number(&mut self, hash: u64, witness: impl FnOnce() -> Witness) -> Option<u32> {
        Some(self.numbers.intern(hash, || self.seen.push((hash, witness()))))
    }
}

/// An item over all runs.
#[derive(Clone, Copy)]
struct Tally {
    witness: Witness,
    instances: usize,
    /// Its count in 1/256ths, since whole numbers add up alike in any order.
    total: u64,
}

/// The kept items in column order, and the training instances' counts of them.
pub(crate) fn select(
    params: &Wordification,
    (sources, bound): (&[Source], &[BoundSource]),
    mut runs: Vec<Bags<Census>>,
    notices: &mut Vec<Notice>,
) -> (Vec<Item>, Sparse) {
    let (mut numbers, mut tallies) = (ItemMap::default(), Vec::new());
    let mut merge = |run: &mut Bags<Census>| {
        let admit = |(hash, witness)| {
            numbers.intern(hash, || tallies.push(Tally { witness, instances: 0, total: 0 }))
        };
        let shared: Vec<u32> =
            std::mem::take(&mut run.numbering).seen.into_iter().map(admit).collect();
        for &(number, count) in &run.entries {
            let tally = &mut tallies[shared[number as usize] as usize];
            tally.instances += 1;
            tally.total += (count * 256.0) as i64 as u64;
        }
        shared
    };
    let shared: Vec<Vec<u32>> = runs.iter_mut().map(&mut merge).collect();

    let keep = |(number, tally): (usize, &Tally)| {
        if tally.instances < params.min_frequency {
            return None;
        }
        let item = bound[tally.witness.source as usize].item(&tally.witness);
        let slots = &sources[item.source].slots;
        let is_identity =
            |&(slot, _): &(usize, _)| matches!(slots[slot].term.attribute, Attribute::Identity(_));
        // A conjunction that is as common as one of its parts only repeats that part.
        let repeats = |(slot, level): &(usize, crate::source::Level)| {
            numbers
                .get(level.hash(item.source, *slot))
                .is_some_and(|part| tallies[part as usize].total == tally.total)
        };
        let unshared = tally.instances < 2 && item.parts.iter().any(is_identity);
        let repeated = item.parts.len() == 2 && item.parts.iter().any(repeats);
        (!unshared && !repeated).then_some((number, item))
    };
    let mut kept: Vec<(usize, Item)> =
        tallies.par_iter().enumerate().with_min_len(4096).filter_map(keep).collect();
    kept.par_sort_unstable_by(|(_, a), (_, b)| {
        let place = |item: &Item| {
            (item.source, item.parts.len(), [0, 1].map(|i| item.parts.get(i).map(|part| part.0)))
        };
        let levels = || a.parts.iter().zip(&b.parts).map(|(a, b)| a.1.order(&b.1));
        place(a)
            .cmp(&place(b))
            .then_with(|| levels().fold(std::cmp::Ordering::Equal, std::cmp::Ordering::then))
    });
    if kept.len() > params.max_features {
        let cut = kept.len() - params.max_features;
        let message =
            format!("the budget cut the {cut} rarest items; raise `max_features` to keep more");
        notices.push(Notice::new(NoticeKind::Budget, message));
        let mut ranked: Vec<usize> = (0..kept.len()).collect();
        ranked.sort_by_key(|&i| std::cmp::Reverse(tallies[kept[i].0].instances));
        ranked[params.max_features..].iter().for_each(|&i| kept[i].0 = usize::MAX);
        kept.retain(|(number, _)| *number != usize::MAX);
    }

    let mut columns = vec![None; tallies.len()];
    (0..).zip(&kept).for_each(|(column, (number, _))| columns[*number] = Some(column));
    runs.par_iter_mut().zip(&shared).for_each(|(run, shared)| {
        let columns: Vec<Option<u32>> =
            shared.iter().map(|&number| columns[number as usize]).collect();
        run.renumber(kept.len(), |number| columns[number as usize]);
    });
    let counts = assemble(runs, kept.len());
    (kept.into_iter().map(|(_, item)| item).collect(), counts)
}
