//! The shape that every aggregate has: one chain of steps, a filter, a window and a summary.

use propstar_core::{Error, Result};
use propstar_features::{Condition, Feature, Quantity, Summary, Term, Test};
use relsql::{Attribute, Scope, Step};

/// The number of steps up to and including the last to-many one. It is the variable of the rows
/// that are summarised, and later variables are their lookups.
pub(crate) fn head<'a>(steps: impl Iterator<Item = &'a Step>) -> usize {
    (1..).zip(steps).filter(|(_, step)| !step.is_lookup()).last().map_or(0, |(head, _)| head)
}

/// The age that orders the rows along `steps`: that of the last to-many step to a timed table, or
/// else of the first timed lookup after a to-many step.
pub(crate) fn clock<'a>(
    steps: impl Iterator<Item = &'a Step> + Clone,
    scope: &Scope,
) -> Option<Term> {
    let many = (1..).zip(steps).skip_while(|(_, step)| step.is_lookup());
    let mut timed = many.filter_map(|(i, step)| Some((i, step, scope.time_of(step.to())?)));
    let (variable, _, column) =
        timed.clone().filter(|(_, step, _)| !step.is_lookup()).last().or_else(|| timed.next())?;
    Some(Term::new(variable, Attribute::Age(column.into(), scope.time_type())))
}

/// The parts of a feature that has the shape of an aggregate.
pub(crate) struct Chain<'a> {
    pub head: usize,
    pub filter: Option<(&'a Term, &'a Condition)>,
    /// The age that its window or its summary reads.
    pub age: Option<&'a Term>,
    /// Infinite if it has none.
    pub window: f64,
}

impl<'a> Chain<'a> {
    /// Takes a well-formed feature apart. It fails for one that fitting never makes.
    pub fn of(feature: &'a Feature) -> Result<Self> {
        let (summary, last) = (&feature.summary, feature.variables.len());
        let head = head(feature.variables.iter().map(|variable| &variable.step));
        let mut chain = Self { head, filter: None, age: None, window: f64::INFINITY };
        let mut sound = feature.variables.iter().enumerate().all(|(i, v)| v.from == i);
        if let Summary::Timed(_, _, age) = summary {
            chain.age = Some(age);
        }
        let is_value = |c: &Condition| matches!(c, Condition::IsNull | Condition::Equals(_));
        for test in &feature.tests {
            sound &= match test {
                Test::Value(term, condition) => {
                    chain.filter.replace((term, condition)).is_none()
                        && is_value(condition)
                        && term.variable >= head
                }
                Test::Recent(age, span) => {
                    chain.age.replace(age).is_none_or(|known| known == age)
                        && std::mem::replace(&mut chain.window, *span) == f64::INFINITY
                        && span.is_finite()
                }
                Test::Compare(..) => false,
            };
        }
        let filtered = chain.filter.map(|(term, _)| term.variable);
        let read = match summary {
            Summary::Count | Summary::Exists => Some(filtered.unwrap_or(last)),
            Summary::Distinct(term) | Summary::Mode(term, _) => {
                filtered.is_none().then_some(term.variable)
            }
            Summary::Value(of) => (head == 0).then(|| of.variable()),
            Summary::Statistic(_, of) | Summary::Timed(_, of, _) => Some(of.variable()),
            Summary::Item | Summary::Absent => None,
        };
        sound &= read.is_some_and(|read| read >= head && read.max(filtered.unwrap_or(0)) == last);
        sound &= chain.age.is_none_or(|age| {
            head > 0 && age.variable > 0 && matches!(age.attribute, Attribute::Age(..))
        });
        match summary.quantity() {
            Some(Quantity::Indicator(_, condition)) => sound &= is_value(condition),
            Some(Quantity::Nested(variable, inner)) => {
                sound &= *variable == head && Chain::of(inner).is_ok();
            }
            _ => {}
        }
        Error::check_model(sound, "a feature is not an aggregate").map(|()| chain)
    }
}
