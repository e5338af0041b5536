//! What there is to summarise: the paths, their attributes, values and windows.

use std::collections::BTreeSet;

use propstar_core::{Context, Notice, NoticeKind, Result};
use propstar_features::{Condition, Survey, Term};
use rayon::prelude::*;
use relsql::{Attribute, ColumnType, Instances, PathInfo, PathSet, Reader};

use super::windows;
use crate::{Relaggs, chain};

/// The rows surveyed at the end of each path.
const SURVEY: usize = 8192;

/// One value of a category.
pub(super) struct Level {
    pub condition: Condition,
    /// The share of the surveyed instances that reach it.
    pub reach: f64,
}

/// An attribute at the end of a path.
pub(super) struct Field {
    pub attribute: Attribute,
    /// Whether its numbers are summarised.
    pub is_number: bool,
    /// Whether its values are counted. Whole numbers with few values are both.
    pub is_category: bool,
    /// Whether the survey found more than one value, NULL included.
    pub varies: bool,
    /// The values that get columns, the most widespread first.
    pub levels: Vec<Level>,
    /// Whether `max_values` left out values that several instances share.
    is_cut: bool,
}

/// The end of a path.
pub(super) struct Place {
    pub info: PathInfo,
    /// The place where its last to-many step ends; the instance's own if it has none.
    pub head: usize,
    pub clock: Option<Term>,
    pub windows: Vec<f64>,
    pub fields: Vec<Field>,
}

/// A place for each admitted path, in the order of the paths.
pub(crate) struct Catalogue {
    pub(super) table: String,
    pub(super) places: Vec<Place>,
}

impl Catalogue {
    /// What the schema alone says: no values and no windows.
    pub(super) fn bare(
        params: &Relaggs,
        instances: &Instances,
        context: &Context,
    ) -> Result<(Self, Vec<Notice>)> {
        let PathSet { paths, mut notices, .. } = instances.paths(&params.paths, None, context)?;
        let table = instances.scope().table.clone();
        let (mut places, mut texts) = (Vec::<Place>::new(), BTreeSet::new());
        for info in paths {
            let mut fields = Vec::new();
            for attribute in instances.attributes(info.path.0.last())? {
                if attribute.kind() == ColumnType::Text {
                    texts.insert(format!("`{}.{attribute}`", info.path.end(&table)));
                    continue;
                }
                let is_number = attribute.kind().is_ordered();
                let (is_category, levels) = (!is_number, Vec::new());
                fields.push(Field {
                    attribute,
                    is_number,
                    is_category,
                    varies: true,
                    levels,
                    is_cut: false,
                });
            }
            let looks_up = info.path.0.last().is_some_and(|step| step.is_lookup());
            let head = info.parent.filter(|_| looks_up).map_or(places.len(), |up| places[up].head);
            let clock = chain::clock(info.path.0.iter(), instances.scope());
            places.push(Place { info, head, clock, windows: Vec::new(), fields });
        }
        if !texts.is_empty() {
            let message = format!("free text gives no aggregates: {}", list(texts));
            notices.push(Notice::new(NoticeKind::Skipped, message));
        }
        Ok((Self { table, places }, notices))
    }

    /// With the values and windows that the training instances find.
    pub fn surveyed(
        params: &Relaggs,
        instances: &Instances,
        context: &Context,
    ) -> Result<(Self, Vec<Notice>)> {
        let (mut catalogue, mut notices) = Self::bare(params, instances, context)?;
        let Self { table, places } = &mut catalogue;
        places.par_iter_mut().try_for_each(|place| {
            context.check()?;
            place.survey(params, instances)
        })?;
        let mut cut = BTreeSet::new();
        for i in 0..places.len() {
            let place = &places[i];
            let names = place.fields.iter().filter(|field| field.is_cut);
            cut.extend(names.map(|f| format!("`{}.{}`", place.info.path.end(table), f.attribute)));
            if let Some(parent) = place.info.parent.filter(|&up| places[up].clock == place.clock) {
                places[i].windows = places[parent].windows.clone();
            }
        }
        if !cut.is_empty() {
            let message = format!(
                "only the {} most widespread values of {} get columns; raise `max_values` to admit more",
                params.max_values,
                list(cut)
            );
            notices.push(Notice::new(NoticeKind::Budget, message));
        }
        Ok((catalogue, notices))
    }

    /// The places that a place's path passes through, from its end back to the instance.
    pub(super) fn ancestry(&self, place: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(place), |&place| self.places[place].info.parent)
    }

    /// The places before a place's head at which a to-many step ends. Its summaries nest in these.
    pub(super) fn outer_places(&self, place: usize) -> impl Iterator<Item = usize> {
        self.ancestry(self.places[place].head)
            .skip(1)
            .filter(|&up| up > 0 && self.places[up].head == up)
    }
}

impl Place {
    pub fn depth(&self) -> usize {
        self.info.path.0.len()
    }

    fn survey(&mut self, params: &Relaggs, instances: &Instances) -> Result<()> {
        let survey = Survey::new(instances, &self.info, SURVEY);
        let table = self.info.path.end(&instances.scope().table);
        for field in &mut self.fields {
            let reader = instances.reader(table, &field.attribute)?;
            field.survey(&survey, &reader, params.max_values, self.head > 0);
        }
        if let Some(clock) = self.clock.as_ref().filter(|clock| clock.variable == self.depth()) {
            self.windows = match &params.windows {
                Some(windows) => windows.clone(),
                None => {
                    let age = instances.reader(table, &clock.attribute)?;
                    windows::choose(&survey, &age, instances.scope().dated)
                }
            };
        }
        Ok(())
    }
}

impl Field {
    fn survey(&mut self, survey: &Survey, reader: &Reader, max_values: usize, is_many: bool) {
        let mut values =
            survey.groups().flat_map(|(at, rows)| rows.iter().map(move |&row| (row, at)));
        let first = values.next().map(|(row, at)| reader.fingerprint(row, at));
        self.varies = values.any(|(row, at)| Some(reader.fingerprint(row, at)) != first);
        if self.is_number && !(is_many && self.attribute.kind() == ColumnType::Integer) {
            return;
        }
        let mut levels = survey.levels(reader);
        if self.is_number {
            self.is_category = levels.len() <= max_values && 4 * levels.len() <= survey.row_count();
            if !self.is_category {
                return;
            }
        }
        if levels.len() > max_values || matches!(self.attribute, Attribute::Identity(_)) {
            levels.retain(|level| level.instances > 1);
        }
        self.is_cut = levels.len() > max_values;
        let surveyed = survey.groups().len() as f64;
        let level = |level: &propstar_features::Level| Level {
            condition: Condition::is(level.value(reader)),
            reach: level.instances as f64 / surveyed,
        };
        self.levels = levels.iter().take(max_values).map(level).collect();
    }
}

/// The first few names.
fn list(names: BTreeSet<String>) -> String {
    const SHOWN: usize = 5;
    let more = if names.len() > SHOWN {
        format!(" and {} more", names.len() - SHOWN)
    } else {
        String::new()
    };
    names.into_iter().take(SHOWN).collect::<Vec<_>>().join(", ") + &more
}
