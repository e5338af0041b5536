//! An aggregate as positions in the catalogue, which is cheap to list by the thousand.

use propstar_features::{Condition, Feature, Quantity, Statistic, Summary, Term, Test, Timing};
use relsql::Path;

use super::Catalogue;

/// A place, and one of its fields.
pub(super) type FieldId = (usize, usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Subject {
    Rows,
    Field(FieldId),
    /// One of a field's levels.
    Level(FieldId, usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Verb {
    Value,
    Count,
    Statistic(Statistic),
    Timed(Timing),
    Distinct,
    Exists,
    Mode,
}

/// Recipes sort into the order of their columns: the plainest and nearest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Recipe {
    /// The end of its path.
    pub(super) place: usize,
    /// An earlier place on that path. The rest is then computed for each row there, and summarised so.
    pub(super) outer: Option<(usize, Verb)>,
    /// A level that the rows must have.
    pub(super) filter: Option<(FieldId, usize)>,
    pub(super) subject: Subject,
    /// One of the windows of the outer place, or else of its own.
    pub(super) window: Option<usize>,
    pub(super) verb: Verb,
}

impl Recipe {
    pub(super) fn new(place: usize, subject: Subject, verb: Verb) -> Self {
        Self { place, outer: None, filter: None, subject, window: None, verb }
    }

    /// The place whose clock and windows it uses.
    pub(super) fn timed_place(&self) -> usize {
        self.outer.map_or(self.place, |(place, _)| place)
    }
}

impl Catalogue {
    /// The feature that a recipe stands for.
    pub fn feature(&self, recipe: &Recipe) -> Feature {
        let timed = &self.places[recipe.timed_place()];
        let skipped = recipe.outer.map_or(0, |_| timed.depth());
        let term = |(place, field): FieldId| {
            let place = &self.places[place];
            Term::new(place.depth() - skipped, place.fields[field].attribute.clone())
        };
        let condition = |(place, field): FieldId, level: usize| {
            self.places[place].fields[field].levels[level].condition.clone()
        };
        let summary = |verb, quantity| match (verb, &timed.clock) {
            (Verb::Statistic(statistic), _) => Summary::Statistic(statistic, quantity),
            (Verb::Timed(timing), Some(clock)) => Summary::Timed(timing, quantity, clock.clone()),
            _ => Summary::Value(quantity),
        };
        let mut filter = recipe.filter;
        let own = match (recipe.verb, recipe.subject) {
            (Verb::Distinct, Subject::Field(field)) => Summary::Distinct(term(field)),
            (verb, Subject::Field(field)) => summary(verb, Quantity::Number(term(field))),
            (Verb::Count | Verb::Exists, _) | (_, Subject::Rows) => {
                if let Subject::Level(field, level) = recipe.subject {
                    filter = Some((field, level));
                }
                if recipe.verb == Verb::Exists { Summary::Exists } else { Summary::Count }
            }
            (verb, Subject::Level(field, level)) => match (verb, condition(field, level)) {
                (Verb::Mode, Condition::Equals(cells)) => Summary::Mode(term(field), cells),
                (_, condition) => summary(verb, Quantity::Indicator(term(field), condition)),
            },
        };
        let path = &self.places[recipe.place].path;
        let mut feature = match recipe.outer {
            None => Feature::along(&self.table, path, own),
            Some(_) => Feature::along(path.0[skipped].from(), &Path(path.0[skipped..].into()), own),
        };
        feature
            .tests
            .extend(filter.map(|(field, level)| Test::Value(term(field), condition(field, level))));
        if let Some((_, verb)) = recipe.outer {
            let summary = summary(verb, Quantity::Nested(skipped, Box::new(feature)));
            feature = Feature::along(&self.table, &timed.path, summary);
        }
        let window = timed.clock.as_ref().zip(recipe.window);
        feature.tests.extend(window.map(|(age, i)| Test::Recent(age.clone(), timed.windows[i])));
        feature
    }

    /// Whether the parts of a recipe go together.
    pub(super) fn is_sound(&self, recipe: &Recipe) -> bool {
        let is_timed = self.places[recipe.timed_place()].clock.is_some();
        let is_many = self.places[recipe.place].head > 0;
        let fits = match (recipe.verb, recipe.subject) {
            (Verb::Exists, subject) => {
                recipe.place > 0 && recipe.window.is_none() && !matches!(subject, Subject::Field(_))
            }
            (Verb::Count, subject) => is_many && !matches!(subject, Subject::Field(_)),
            (_, Subject::Rows) => false,
            (Verb::Distinct, subject) => is_many && matches!(subject, Subject::Field(_)),
            (Verb::Mode, Subject::Level((place, field), level)) => {
                is_many
                    && self.places[place].fields[field].levels[level].condition != Condition::IsNull
            }
            (Verb::Mode, _) => false,
            (_, Subject::Field((place, field))) if !self.places[place].fields[field].is_number => {
                false
            }
            (Verb::Value, _) => !is_many,
            (Verb::Statistic(_), _) => is_many,
            (Verb::Timed(_), _) => is_timed && recipe.outer.is_none(),
        };
        let outer_fits = recipe.outer.is_none_or(|(_, verb)| {
            matches!(verb, Verb::Statistic(_)) || (matches!(verb, Verb::Timed(_)) && is_timed)
        });
        fits && outer_fits
            && (recipe.window.is_none() || is_timed)
            && (recipe.filter.is_none()
                || matches!(recipe.verb, Verb::Statistic(_) | Verb::Timed(_)))
    }
}
