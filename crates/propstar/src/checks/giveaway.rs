//! Columns that give the answer away.

use propstar_core::Rows;
use rayon::prelude::*;
use relsql::{Attribute, ColumnName, Instance, PathInfo, Reader, Walker};

use super::probe::Probe;
use super::{Hazard, Inspection, SAMPLE};
use crate::Result;

/// With fewer instances, an innocent column can look perfect by chance.
const MIN_INSTANCES: usize = 30;
/// The instances that test a column with few values, or one along a to-many path.
const FEW: usize = 1000;
/// The instances that test the categories and parents of a lookup. These can have so many
/// values that a small sample would meet none twice.
const MANY: usize = 200_000;

pub(super) fn find(inspection: &Inspection<'_>) -> Result<Vec<Hazard>> {
    if inspection.data.targets.len() < MIN_INSTANCES {
        return Ok(Vec::new());
    }
    let probes = [FEW, MANY].map(|size| Probe::new(&inspection.data.targets, size));
    let stage = inspection.context.stage("Checking for leaks", inspection.paths.len() as u64);
    let check = |info: &PathInfo| {
        let found = along(inspection, info, &probes)?;
        stage.advance(1)?;
        Ok(found.into_iter().map(|column| (column, info.path.to_string())).collect::<Vec<_>>())
    };
    let found = inspection.paths.par_iter().map(check).collect::<Result<Vec<_>>>()?;
    let (mut named, mut hazards) = (Vec::new(), Vec::new());
    for (column, path) in found.into_iter().flatten() {
        if !named.contains(&column) {
            named.push(column.clone());
            hazards.push(Hazard::Giveaway { column, path });
        }
    }
    Ok(hazards)
}

/// Each instance of a probe, with a sample of the rows that it reaches.
struct Reach(Vec<(Instance, Vec<u32>)>);

impl Reach {
    fn new(inspection: &Inspection<'_>, info: &PathInfo, probe: &Probe) -> Self {
        let instances = inspection.data.instances.select_rows(probe.rows());
        let mut walker = Walker::default();
        let mut reach =
            |at: Instance| walker.sample(&info.route, at, SAMPLE, at.row.into()).0.to_vec();
        Self(instances.list().iter().map(|&at| (at, reach(at))).collect())
    }

    /// The distinct values that each instance reaches. Reaching no row is a value too.
    fn values(&self, reader: &Reader) -> Vec<(u32, u64)> {
        let mut values = Vec::new();
        for (position, (at, rows)) in (0..).zip(&self.0) {
            let start = values.len();
            values.extend(rows.iter().map(|&row| (position, reader.fingerprint(row, *at))));
            values.extend(rows.is_empty().then_some((position, 0)));
            values[start..].sort_unstable();
        }
        values.dedup();
        values
    }

    /// The least, the greatest and the mean number of each instance.
    fn numbers(&self, reader: &Reader) -> [Vec<f64>; 3] {
        let mut summaries = [const { Vec::new() }; 3];
        for (at, rows) in &self.0 {
            let numbers = rows.iter().map(|&row| reader.number(row, *at)).filter(|x| !x.is_nan());
            let start = (f64::NAN, f64::NAN, 0.0, 0.0);
            let (low, high, sum, count) =
                numbers.fold(start, |s, x| (s.0.min(x), s.1.max(x), s.2 + x, s.3 + 1.0));
            summaries
                .iter_mut()
                .zip([low, high, sum / count])
                .for_each(|(list, value)| list.push(value));
        }
        summaries
    }
}

fn along(
    inspection: &Inspection<'_>,
    info: &PathInfo,
    [few, many]: &[Probe; 2],
) -> Result<Vec<ColumnName>> {
    let single = info.path.order() == 0;
    let (near, mut wide) = (Reach::new(inspection, info, few), None);
    let mut found = Vec::new();
    for (name, attribute) in inspection.suspects(info)? {
        // Earlier targets are visible only because the task asked for them.
        if matches!(attribute, Attribute::Label(..)) {
            continue;
        }
        let reader = inspection.data.instances.reader(&name.table, &attribute)?;
        let ordered = attribute.kind().is_ordered();
        let by_order = || {
            near.numbers(&reader)
                .iter()
                .take(if single { 1 } else { 3 })
                .any(|x| few.order_tells(x))
        };
        let mut by_value = || match single && !ordered && many.rows().len() > few.rows().len() {
            true => many.values_tell(
                &wide.get_or_insert_with(|| Reach::new(inspection, info, many)).values(&reader),
            ),
            false => few.values_tell(&near.values(&reader)),
        };
        if (ordered && by_order()) || by_value() {
            found.push(name);
        }
    }
    Ok(found)
}
