//! Paths that add nothing to the ones before them.

use std::collections::HashMap;

use propstar_core::Context;
use propstar_core::random::mix;

use crate::{Instances, PathInfo, Result, Route, Walker};

/// The instances whose rows are summed into a path's checksum.
const CHECKED: usize = 8;

/// Whether the path returns to the instance table and finds only the instance itself.
pub(super) fn is_echo(instances: &Instances, info: &PathInfo) -> bool {
    if info.path.end("") != instances.scope().table {
        return false;
    }
    let (mut walker, mut found) = (Walker::default(), false);
    instances.list().iter().all(|&at| {
        let rows = walker.reach(&info.route, at);
        found |= !rows.is_empty();
        rows.iter().all(|&row| row == at.row)
    }) && found
}

/// Points each path at the first one that reaches the same multiset of rows for every instance.
/// Checksums only choose which paths to compare. Paths larger than `cap` are left apart, since
/// comparing them would cost more than sampling both.
pub(super) fn mark_duplicates(
    instances: &Instances,
    paths: &mut [PathInfo],
    cap: Option<usize>,
    context: &Context,
) -> Result<()> {
    let mut distinct = HashMap::<(String, u64), Vec<usize>>::new();
    let mut walker = Walker::default();
    for position in 1..paths.len() {
        context.check()?;
        let info = &paths[position];
        if cap.is_some_and(|cap| info.rows > cap as f64) {
            continue;
        }
        let checksum = instances.spread(CHECKED).fold(0u64, |sum, at| {
            let rows = walker.reach(&info.route, at).iter();
            rows.fold(sum, |sum, &row| sum.wrapping_add(mix(at.row.into(), row.into())))
        });
        let alike = distinct.entry((info.path.end("").into(), checksum)).or_default();
        match alike
            .iter()
            .find(|&&other| reach_the_same(instances, &paths[other].route, &info.route))
        {
            Some(&other) => paths[position].same_as = Some(other),
            None => alike.push(position),
        }
    }
    Ok(())
}

fn reach_the_same(instances: &Instances, a: &Route, b: &Route) -> bool {
    let mut walker = Walker::default();
    let mut sorted = [Vec::new(), Vec::new()];
    instances.list().iter().all(|&at| {
        for (route, rows) in [a, b].into_iter().zip(&mut sorted) {
            walker.reach(route, at).clone_into(rows);
            rows.sort_unstable();
        }
        sorted[0] == sorted[1]
    })
}
