//! Paths that would show an instance rows which did not exist yet.
//!
//! A row with no time of its own is as late as its timed parents: an order's items are not there
//! before the order is. Reached by another key, as a product's items are, no cutoff hides them.

use crate::{Direction, Hop, Instance, Instances, NO_ROW, PathInfo, Result, Step, Walker};

const PROBES: usize = 512;
const PROBE_ROWS: usize = 64;
/// A smaller share of such rows is taken for faults in the data, such as an item sold just before
/// its product's launch.
const TOLERANCE: f64 = 0.01;
/// How many untimed tables may lie between a row and the parent that dates it.
const DEPTH: usize = 2;

/// A key that leads up to a timed table, directly or through `further` ones.
struct Ancestor {
    hop: Hop,
    further: Vec<Ancestor>,
}

impl Ancestor {
    /// The timed ancestors of the rows that `arrival` reaches, and the table of one of them.
    fn all(
        instances: &Instances,
        arrival: &Step,
        depth: usize,
        dated_by: &mut String,
    ) -> Result<Vec<Self>> {
        let mut ancestors = Vec::new();
        for step in
            instances.steps(Some(arrival)).iter().filter(|step| step.direction == Direction::Parent)
        {
            let timed = instances.scope().time_of(step.to()).is_some();
            let further = if timed || depth == 0 {
                Vec::new()
            } else {
                Self::all(instances, step, depth - 1, dated_by)?
            };
            if timed {
                dated_by.clone_from(step.to());
            }
            if timed || !further.is_empty() {
                ancestors.push(Self { hop: instances.hop(step)?, further });
            }
        }
        Ok(ancestors)
    }

    /// Whether `row` has such an ancestor that comes into view only after the cutoff.
    fn is_later(&self, row: u32, at: Instance) -> bool {
        let parent = self.hop.one(row, Instance { cutoff: f64::INFINITY, ..at });
        parent != NO_ROW
            && (self.hop.one(row, at) == NO_ROW
                || self.further.iter().any(|next| next.is_later(parent, at)))
    }
}

/// The timed table that shows the path's rows to lie in their instances' future, if one does.
pub(super) fn premature(instances: &Instances, info: &PathInfo) -> Result<Option<String>> {
    let scope = instances.scope();
    let is_open = |step: &&Step| {
        step.direction != Direction::Parent
            && !scope.time.is_empty()
            && scope.time_of(step.to()).is_none()
    };
    let Some(arrival) = info.path.0.last().filter(is_open) else { return Ok(None) };
    let mut dated_by = String::new();
    let ancestors = Ancestor::all(instances, arrival, DEPTH, &mut dated_by)?;
    let (mut walker, mut seen, mut later) = (Walker::default(), 0.0, 0.0);
    for at in instances.spread(if ancestors.is_empty() { 0 } else { PROBES }) {
        for &row in walker.sample(&info.route, at, PROBE_ROWS, at.row.into()).0 {
            seen += 1.0;
            later += f64::from(ancestors.iter().any(|ancestor| ancestor.is_later(row, at)));
        }
    }
    Ok((later > TOLERANCE * seen).then_some(dated_by))
}
