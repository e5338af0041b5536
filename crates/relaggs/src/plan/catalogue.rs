//! What there is to summarise: the paths, their attributes, values and windows.

use std::collections::BTreeSet;

use propstar_core::{Context, Notice, NoticeKind, Result};
use propstar_features::{Condition, Survey, Term};
use rayon::prelude::*;
use relsql::{Attribute, ColumnType, Instances, Path, PathInfo, PathSet, Reader};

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
    pub path: Path,
    /// The place that it extends. The instance's own has none.
    pub parent: Option<usize>,
    /// The estimated rows that an instance reaches.
    pub rows: f64,
    /// Whether an earlier path reaches the same rows.
    pub is_duplicate: bool,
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
    /// The columns of free text that were skipped.
    texts: BTreeSet<String>,
}

impl Catalogue {
    /// The instance's own row alone.
    pub(super) fn new(instances: &Instances) -> Result<Self> {
        let mut catalogue = Self {
            table: instances.scope().table.clone(),
            places: Vec::new(),
            texts: BTreeSet::new(),
        };
        catalogue.add(Path::default(), None, instances)?;
        Ok(catalogue)
    }

    /// Adds what the schema alone says of a path: no values and no windows.
    pub(super) fn add(
        &mut self,
        path: Path,
        parent: Option<usize>,
        instances: &Instances,
    ) -> Result<()> {
        let mut fields = Vec::new();
        for attribute in instances.attributes(path.0.last())? {
            if attribute.kind() == ColumnType::Text {
                self.texts.insert(format!("`{}.{attribute}`", path.end(&self.table)));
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
        let looks_up = path.0.last().is_some_and(|step| step.is_lookup());
        let head = parent.filter(|_| looks_up).map_or(self.places.len(), |up| self.places[up].head);
        let clock = chain::clock(path.0.iter(), instances.scope());
        let windows = Vec::new();
        self.places.push(Place {
            path,
            parent,
            rows: 1.0,
            is_duplicate: false,
            head,
            clock,
            windows,
            fields,
        });
        Ok(())
    }

    /// The paths within the limits, with the values and windows that the training instances find.
    pub fn surveyed(
        params: &Relaggs,
        instances: &Instances,
        context: &Context,
    ) -> Result<(Self, Vec<Notice>)> {
        let PathSet { paths, mut notices, .. } = instances.paths(&params.paths, None, context)?;
        let mut catalogue = Self::new(instances)?;
        for info in &paths[1..] {
            catalogue.add(info.path.clone(), info.parent, instances)?;
        }
        let Self { table, places, texts } = &mut catalogue;
        places.par_iter_mut().zip(&paths).try_for_each(|(place, info)| {
            context.check()?;
            place.survey(info, params, instances)
        })?;
        if !texts.is_empty() {
            let message = format!("free text gives no aggregates: {}", list(texts));
            notices.push(Notice::new(NoticeKind::Skipped, message));
        }
        let mut cut = BTreeSet::new();
        for i in 0..places.len() {
            let place = &places[i];
            let names = place.fields.iter().filter(|field| field.is_cut);
            cut.extend(names.map(|f| format!("`{}.{}`", place.path.end(table), f.attribute)));
            if let Some(parent) = place.parent.filter(|&up| places[up].clock == place.clock) {
                places[i].windows = places[parent].windows.clone();
            }
        }
        if !cut.is_empty() {
            let message = format!(
                "only the {} most widespread values of {} get columns; raise `max_values` to admit more",
                params.max_values,
                list(&cut)
            );
            notices.push(Notice::new(NoticeKind::Budget, message));
        }
        Ok((catalogue, notices))
    }

    /// The places that a place's path passes through, from its end back to the instance.
    pub(super) fn ancestry(&self, place: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(place), |&place| self.places[place].parent)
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
        self.path.0.len()
    }

    fn survey(&mut self, info: &PathInfo, params: &Relaggs, instances: &Instances) -> Result<()> {
        (self.rows, self.is_duplicate) = (info.rows, info.same_as.is_some());
        let survey = Survey::new(instances, info, SURVEY);
        let table = self.path.end(&instances.scope().table);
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
        // Long histories reach every value, and then only the rows tell the common from the rare.
        levels.sort_by_key(|level| std::cmp::Reverse(level.instances * level.rows));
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
fn list(names: &BTreeSet<String>) -> String {
    const SHOWN: usize = 5;
    let more = if names.len() > SHOWN {
        format!(" and {} more", names.len() - SHOWN)
    } else {
        String::new()
    };
    names.iter().take(SHOWN).cloned().collect::<Vec<_>>().join(", ") + &more
}
