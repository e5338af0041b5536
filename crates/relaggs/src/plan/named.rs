//! Finding the features that a user names.
//!
//! A name is not parsed. The few recipes made of parts that it mentions are named in turn until one
//! matches, so the only grammar is the one that writes names.

use std::collections::{BTreeSet, HashSet};

use propstar_core::{Context, Error, Result, Suggestion};
use propstar_features::{Condition, Feature, Literal, Statistic, Timing};
use rayon::prelude::*;
use relsql::{Attribute, Instance, Instances, NO_ROW, Path, Reader};

use super::catalogue::Level;
use super::recipe::{Recipe, Subject, Verb};
use super::{Catalogue, ranked};
use crate::Relaggs;

/// The most names that a misspelt one is compared with.
const SUGGESTIONS: usize = 50_000;

/// The features of `params.features`, in order.
pub(crate) fn named(
    params: &Relaggs,
    instances: &Instances,
    context: &Context,
) -> Result<Vec<Feature>> {
    let names: Vec<&str> = params.features.iter().map(|name| name.trim()).collect();
    params.paths.check()?;
    let mut seen = HashSet::new();
    if let Some(twice) = names.iter().find(|name| !seen.insert(**name)) {
        return Err(invalid(format!("lists `{twice}` twice")));
    }
    let mut catalogue = Catalogue::new(instances)?;
    catalogue.add_paths_in(&names, instances, params.paths.length)?;
    let mut windows: Vec<f64> =
        names.iter().filter_map(|name| Feature::window_in_name(name)).collect();
    windows.retain(|window| window.is_finite() && *window >= 0.0);
    windows.sort_by(f64::total_cmp);
    windows.dedup();
    for place in &mut catalogue.places {
        place.windows.clone_from(&windows);
        let table = place.path.end(&catalogue.table);
        for field in &mut place.fields {
            field.levels =
                levels_in(&names, &field.attribute, &instances.reader(table, &field.attribute)?);
        }
    }
    let found: Vec<_> = names.par_iter().map(|name| catalogue.find(name)).collect();
    match found.iter().position(Option::is_none) {
        None => Ok(found.into_iter().flatten().collect()),
        Some(unknown) => {
            let catalogue = Catalogue::surveyed(params, instances, context)?.0;
            let recipes = ranked(params, &catalogue, SUGGESTIONS).0;
            let known = recipes.iter().map(|recipe| catalogue.feature(recipe).to_string());
            let (name, nearest) =
                (names[unknown], Suggestion::nearest_by_edits(names[unknown], known));
            Err(invalid(format!(
                "lists `{name}`, which is no aggregate within `paths.length`{nearest}"
            )))
        }
    }
}

fn invalid(requirement: String) -> Error {
    Error::Parameter { name: "features", requirement }
}

/// The values of an attribute that the names compare it with. One that no row has is misspelt.
fn levels_in(names: &[&str], attribute: &Attribute, reader: &Reader) -> Vec<Level> {
    let (own, mut conditions) = (attribute.to_string(), Vec::new());
    let (equals, is_null) = (format!("{own} = "), format!("{own} is NULL"));
    if names.iter().any(|name| name.contains(&is_null)) {
        conditions.push(Condition::IsNull);
    }
    // What follows each `=`, which starts with the value.
    let mut sought = BTreeSet::new();
    for name in names.iter().filter(|name| name.contains(&own)) {
        let sign = if name.starts_with("mode(") { ") = " } else { &equals };
        sought.extend(name.match_indices(sign).map(|(start, _)| &name[start + sign.len()..]));
    }
    let anyone = Instance { row: NO_ROW, cutoff: f64::INFINITY };
    let mut seen = foldhash::HashSet::default();
    for row in (0..reader.column().len() as u32).filter(|&row| !reader.is_null(row, anyone)) {
        if sought.is_empty() {
            break;
        }
        if seen.insert(reader.fingerprint(row, anyone)) {
            let cells = reader.cells(row, anyone).into_iter().map(Literal::from);
            let (condition, before) = (Condition::Equals(cells.collect()), sought.len());
            let written = condition.applied_to("", attribute.kind());
            let ends = |rest: &str| rest.is_empty() || rest.starts_with([' ', ',', ')']);
            sought.retain(|text| !text.strip_prefix(&written[" = ".len()..]).is_some_and(ends));
            conditions.extend((sought.len() < before).then_some(condition));
        }
    }
    conditions.into_iter().map(|condition| Level { condition, reach: 1.0 }).collect()
}

/// The summaries that this word of a name could stand for.
fn verbs(word: &str) -> Vec<Verb> {
    use Statistic::{Deviation, Largest, Max, Mean, Min, Quantile, Quartile, Range, Smallest, Sum};
    let numbers: Vec<u16> = word.split('_').flat_map(str::parse).collect();
    let mut statistics =
        vec![Sum, Mean, Min, Max, Deviation, Range, Quartile(1), Quartile(2), Quartile(3)];
    match numbers[..] {
        [k @ 1..=u16::MAX] => statistics.extend([Smallest(k), Largest(k)]),
        [j, q @ 1..=u16::MAX] if j <= q => statistics.push(Quantile(j, q)),
        _ => {}
    }
    let timings = [Timing::First, Timing::Last, Timing::Trend];
    let mut verbs = vec![
        ("count".into(), Verb::Count),
        ("exists".into(), Verb::Exists),
        ("distinct".into(), Verb::Distinct),
        ("mode".into(), Verb::Mode),
        ("share".into(), Verb::Statistic(Mean)),
        ("since_last".into(), Verb::Statistic(Min)),
        ("since_first".into(), Verb::Statistic(Max)),
    ];
    verbs.extend(statistics.into_iter().map(|s| (s.to_string(), Verb::Statistic(s))));
    verbs.extend(timings.map(|timing| (timing.to_string(), Verb::Timed(timing))));
    verbs.into_iter().filter(|(name, _)| name == word).map(|(_, verb)| verb).collect()
}

/// Whether the tables of `path` occur in `name`, in order.
fn mentions(name: &str, path: &Path) -> bool {
    path.0
        .iter()
        .try_fold(name, |rest, step| Some(rest.split_once(step.to().as_str())?.1))
        .is_some()
}

impl Catalogue {
    /// Adds the paths of up to `length` steps that the names mention, whatever they cost.
    fn add_paths_in(&mut self, names: &[&str], instances: &Instances, length: usize) -> Result<()> {
        let mut next = 0;
        while let Some(from) = self.places.get(next).filter(|place| place.depth() < length) {
            let from = from.path.clone();
            for path in instances.steps(from.0.last()).into_iter().map(|step| from.then(step)) {
                if names.iter().any(|name| mentions(name, &path)) {
                    self.add(path, Some(next), instances)?;
                }
            }
            next += 1;
        }
        Ok(())
    }

    fn find(&self, name: &str) -> Option<Feature> {
        let words = name.split('(').filter_map(|before| before.rsplit('.').next());
        let verbs: Vec<Verb> = words.flat_map(verbs).collect();
        let length = Feature::window_in_name(name);
        let window = self.places[0].windows.iter().position(|&known| Some(known) == length);
        let mut recipes = Vec::new();
        for place in
            (0..self.places.len()).filter(|&place| mentions(name, &self.places[place].path))
        {
            let own = self.subjects_in(name, place);
            let mut parts: Vec<_> = own.iter().map(|&subject| (subject, None)).collect();
            for number in self.subjects_in(name, self.places[place].head) {
                parts.extend(own.iter().filter_map(|level| match (number, level) {
                    (Subject::Field(_), &Subject::Level(field, level)) => {
                        Some((number, Some((field, level))))
                    }
                    _ => None,
                }));
            }
            let mut forms = vec![(Verb::Value, None)];
            for (i, &verb) in verbs.iter().enumerate() {
                let outer = self.outer_places(place).map(|outer| Some((outer, verbs[0])));
                forms.extend(
                    outer.filter(|_| i > 0).chain((i == 0).then_some(None)).map(|o| (verb, o)),
                );
            }
            for (verb, outer) in forms {
                for &(subject, filter) in &parts {
                    let recipe = Recipe { place, outer, filter, subject, window, verb };
                    recipes.push(recipe);
                    // A value may hold text that looks like a window.
                    recipes.extend(window.map(|_| Recipe { window: None, ..recipe }));
                }
            }
        }
        recipes.retain(|recipe| self.is_sound(recipe));
        recipes
            .iter()
            .map(|recipe| self.feature(recipe))
            .find(|feature| feature.to_string() == name)
    }

    /// The rows of a place, and those of its fields and values that occur in `name`.
    fn subjects_in(&self, name: &str, place: usize) -> Vec<Subject> {
        let mut subjects = vec![Subject::Rows];
        for (i, field) in self.places[place].fields.iter().enumerate() {
            if field.attribute.columns().iter().all(|(column, _)| name.contains(column)) {
                let occurs = |level: &usize| {
                    name.contains(
                        &field.levels[*level].condition.applied_to("", field.attribute.kind()),
                    )
                };
                subjects.push(Subject::Field((place, i)));
                let levels = (0..field.levels.len()).filter(occurs);
                subjects.extend(levels.map(|level| Subject::Level((place, i), level)));
            }
        }
        subjects
    }
}
