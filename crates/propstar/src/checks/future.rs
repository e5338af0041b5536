//! Dates that lie in an instance's future.

use relsql::{Column, ColumnName, ColumnType, Instance, PathInfo, Timestamp, Walker};

use super::{Hazard, Inspection};
use crate::Result;

/// The rows read along one path in the search for a later date, and from one neighbourhood.
const ROWS: usize = 4_000_000;
const CAP: usize = 4096;

impl Inspection<'_> {
    /// The date columns at the end of a path, with those that are part of a key.
    fn dates(&self, info: &PathInfo) -> Result<Vec<(ColumnName, &Column)>> {
        let (db, scope) = (self.data.instances.database(), self.data.instances.scope());
        let table = db.table(info.path.end(&scope.table))?;
        let open = |column: &&Column| {
            let (table, name) = (table.name(), column.name());
            column.kind() == ColumnType::Date
                && !(scope.is_ignored(table, name)
                    || scope.is_target(table, name)
                    || self.allowed.is_ignored(table, name))
        };
        Ok(table
            .columns()
            .iter()
            .filter(open)
            .map(|c| (ColumnName::new(table.name(), c.name()), c))
            .collect())
    }

    /// An instance that reaches a date in `column` after its `moment`.
    fn sees_later(
        &self,
        info: &PathInfo,
        column: &Column,
        moment: impl Fn(Instance) -> f64,
    ) -> Option<Instance> {
        let latest =
            (0..column.len() as u32).map(|row| column.number(row)).fold(f64::MIN, f64::max);
        let mut walker = Walker::default();
        let count = ROWS / (info.rows as usize).clamp(1, CAP);
        self.data.instances.spread(count).find(|&at| {
            let moment = moment(at);
            latest > moment
                && walker
                    .sample(&info.route, at, CAP, 0)
                    .0
                    .iter()
                    .any(|&row| column.number(row) > moment)
        })
    }
}

/// For a task that says nothing of time.
pub(super) fn undeclared(inspection: &Inspection<'_>) -> Result<Option<Hazard>> {
    let instances = &inspection.data.instances;
    // Ignoring the instances' own date hides the column, not their future.
    let is_date = |column: &&Column| {
        column.kind() == ColumnType::Date
            && !inspection.allowed.is_ignored(instances.table().name(), column.name())
    };
    let own: Vec<&Column> = instances.table().columns().iter().filter(is_date).collect();
    let earliest =
        |at: Instance| own.iter().map(|column| column.number(at.row)).fold(f64::INFINITY, f64::min);
    let mut later = Vec::new();
    for info in inspection.paths.iter().skip(1).filter(|_| !own.is_empty()) {
        inspection.context.check()?;
        for (name, column) in inspection.dates(info)? {
            if !later.contains(&name) && inspection.sees_later(info, column, earliest).is_some() {
                later.push(name);
            }
        }
    }
    let own =
        own.iter().map(|column| ColumnName::new(instances.table().name(), column.name())).collect();
    Ok((!later.is_empty()).then_some(Hazard::UndeclaredTime { own, later }))
}

/// For a task with dates as its times.
pub(super) fn beyond_cutoffs(inspection: &Inspection<'_>) -> Result<Vec<Hazard>> {
    let (instances, scope) = (&inspection.data.instances, inspection.data.instances.scope());
    let (mut found, mut hazards) = (scope.time.clone(), Vec::new());
    for info in inspection.paths.iter().filter(|_| scope.dated) {
        inspection.context.check()?;
        for (name, column) in inspection.dates(info)? {
            if found.contains(&name) {
                continue;
            }
            if let Some(at) = inspection.sees_later(info, column, |at| at.cutoff) {
                found.push(name.clone());
                hazards.push(Hazard::FutureDate {
                    column: name,
                    key: instances.key(at.row).join(", "),
                });
            }
        }
    }
    Ok(hazards)
}

/// Times that cannot keep the future out. With numbers as times: an untimed table with a later
/// value in a column named as a time column is. With dates: events known only to the day, on the
/// day of a cutoff that has a time of day.
pub(super) fn weak_times(inspection: &Inspection<'_>) -> Result<Vec<Hazard>> {
    let (instances, scope) = (&inspection.data.instances, inspection.data.instances.scope());
    let day = Timestamp::DAY as f64;
    let (mut found, mut hazards) = (Vec::new(), Vec::new());
    for info in &inspection.paths[1..] {
        let table = instances.database().table(info.path.end(&scope.table))?;
        let own_time = scope.time_of(table.name());
        for column in table
            .columns()
            .iter()
            .filter(|column| !inspection.allowed.is_ignored(table.name(), column.name()))
        {
            let name = ColumnName::new(table.name(), column.name());
            let is_namesake = || {
                column.kind().is_number()
                    && scope.time.iter().any(|time| time.column.eq_ignore_ascii_case(column.name()))
            };
            let is_whole_days = || {
                (0..column.len() as u32)
                    .map(|row| column.number(row))
                    .all(|time| time.is_nan() || time % day == 0.0)
            };
            let key = |at: Instance| instances.key(at.row).join(", ");
            let hazard = match (scope.dated, own_time) {
                _ if found.contains(&name) => None,
                (false, None)
                    if is_namesake() && !scope.is_ignored(table.name(), column.name()) =>
                {
                    inspection
                        .sees_later(info, column, |at| at.cutoff)
                        .map(|at| Hazard::FutureDate { column: name.clone(), key: key(at) })
                }
                (true, Some(time))
                    if time == column.name()
                        && info.path.0.last().is_some_and(|step| !step.is_lookup())
                        && is_whole_days() =>
                {
                    let eve = |at: Instance| {
                        if at.cutoff % day == 0.0 { f64::INFINITY } else { at.cutoff - day }
                    };
                    inspection
                        .sees_later(info, column, eve)
                        .map(|at| Hazard::SameDay { column: name.clone(), key: key(at) })
                }
                _ => None,
            };
            found.extend(hazard.is_some().then_some(name));
            hazards.extend(hazard);
        }
    }
    Ok(hazards)
}
