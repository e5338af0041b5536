//! Features that summarise the same rows, bound to a database.

use propstar_core::Result;
use propstar_features::{Condition, Feature, Quantity, Statistic, Summary, Term, Timing, Variable};
use relsql::{Direction, Hop, Instances, Reader, Step};

use super::slot::{Code, Slot};
use super::tally::Tally;
use crate::chain::{Chain, clock};

/// Where the numbers of an output come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Input {
    /// The mere presence of the rows of this variable, to be tallied.
    Rows(usize),
    /// This slot's values, to be tallied.
    Values(usize),
    /// This slot's numbers.
    Number(usize),
    /// Whether this slot has this value.
    Indicator(usize, Code),
    /// This output of this inner source.
    Nested(usize, usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Operation {
    Tally(Tally),
    Statistic(Statistic),
    Timed(Timing),
    /// The number of the only row.
    Value,
}

/// One column of a source.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Output {
    pub input: Input,
    /// A slot, and the value that it must have.
    pub filter: Option<(usize, Code)>,
    /// Infinite for all of time.
    pub window: f64,
    pub operation: Operation,
    /// Its position before the outputs were sorted.
    pub target: usize,
}

impl Output {
    pub fn has_same_numbers(&self, other: &Self) -> bool {
        (self.input, self.filter) == (other.input, other.filter)
    }
}

/// What gives each row of a source its age.
#[derive(Clone, Debug)]
pub(super) struct Clock {
    /// The number of hops after which it is read.
    pub depth: usize,
    /// The lookups that lead on from there to the timed row.
    pub lookups: Vec<Hop>,
    pub reader: Reader,
}

/// The rows at the end of a to-many step, with their lookups and all that is computed from them.
/// Variable 0 is those rows, and `lookups[i]` leads to variable `i + 1`.
#[derive(Clone, Debug)]
pub(super) struct Source {
    /// The steps up to the rows, and on to the clock if it is further.
    steps: Vec<Variable>,
    age: Option<Term>,
    pub hops: Vec<Hop>,
    pub clock: Option<Clock>,
    pub lookups: Vec<(usize, Step, Hop)>,
    pub slots: Vec<Slot>,
    pub inner: Vec<Source>,
    /// Once finished, in order of input, filter and window.
    pub outputs: Vec<Output>,
    /// If the hops are some lookups and then only descend, whoever looks: the number of lookups.
    pub descent: Option<usize>,
}

impl Source {
    /// Finds or adds the source of `feature`, and gives it the slots that the output needs.
    pub fn compile(
        sources: &mut Vec<Self>,
        feature: &Feature,
        instances: &Instances,
    ) -> Result<(usize, Output)> {
        let chain = Chain::of(feature)?;
        // Features with no window use the same order as those with one, and so share their walk.
        let steps = feature.variables.iter().map(|variable| &variable.step);
        let age = chain.age.cloned().or_else(|| clock(steps, instances.scope()));
        let steps =
            &feature.variables[..chain.head.max(age.as_ref().map_or(0, |age| age.variable))];
        let position = match sources.iter().rposition(|s| s.steps == steps && s.age == age) {
            Some(position) => position,
            None => {
                sources.push(Self::new(steps, chain.head, age, instances)?);
                sources.len() - 1
            }
        };
        Ok((position, sources[position].output(feature, &chain, instances)?))
    }

    fn new(
        steps: &[Variable],
        head: usize,
        age: Option<Term>,
        instances: &Instances,
    ) -> Result<Self> {
        let mut hops =
            steps.iter().map(|v| instances.hop(&v.step)).collect::<Result<Vec<_>, _>>()?;
        let lookups = hops.split_off(head);
        let clock = age.as_ref().map(|age| {
            let reader = instances.reader(steps[age.variable - 1].step.to(), &age.attribute);
            reader.map(|reader| Clock { depth: age.variable.min(head), lookups, reader })
        });
        let first = hops.iter().position(|hop| !hop.is_lookup()).filter(|_| clock.is_none());
        let descends =
            |i: usize| hops[i].is_static() && steps[i].step.direction != Direction::Parent;
        Ok(Self {
            descent: first.filter(|&first| (first..head).all(descends)),
            steps: steps.into(),
            age,
            hops,
            clock: clock.transpose()?,
            lookups: Vec::new(),
            slots: Vec::new(),
            inner: Vec::new(),
            outputs: Vec::new(),
        })
    }

    fn output(
        &mut self,
        feature: &Feature,
        chain: &Chain,
        instances: &Instances,
    ) -> Result<Output> {
        let slot = |source: &mut Self, term: &Term| source.slot(feature, term, instances);
        let value = |source: &mut Self, term: &Term, condition: &Condition| -> Result<_> {
            let slot = slot(source, term)?;
            Ok((slot, source.slots[slot].admit(condition)?))
        };
        let input = |source: &mut Self, quantity: &Quantity| match quantity {
            Quantity::Number(term) => slot(source, term).map(Input::Number),
            Quantity::Indicator(term, condition) => {
                value(source, term, condition).map(|(slot, code)| Input::Indicator(slot, code))
            }
            Quantity::Nested(_, inner) => source.nest(inner, instances),
        };
        let mut filter = chain.filter.map(|(term, is)| value(self, term, is)).transpose()?;
        let (input, operation) = match &feature.summary {
            Summary::Statistic(Statistic::Mean, Quantity::Indicator(term, is))
                if filter.is_none() =>
            {
                let (slot, code) = value(self, term, is)?;
                (Input::Values(slot), Operation::Tally(Tally::Share(code)))
            }
            Summary::Value(of) => (input(self, of)?, Operation::Value),
            Summary::Statistic(statistic, of) => {
                (input(self, of)?, Operation::Statistic(*statistic))
            }
            Summary::Timed(timing, of, _) => (input(self, of)?, Operation::Timed(*timing)),
            Summary::Distinct(term) => {
                (Input::Values(slot(self, term)?), Operation::Tally(Tally::Distinct))
            }
            Summary::Mode(term, cells) => {
                let (slot, code) = value(self, term, &Condition::Equals(cells.clone()))?;
                (Input::Values(slot), Operation::Tally(Tally::Mode(code)))
            }
            counted => {
                let (input, code) = match filter.take() {
                    Some((slot, code)) => (Input::Values(slot), code),
                    None => {
                        let last = self.variable(&feature.variables[chain.head..], instances)?;
                        (Input::Rows(last), Code::OTHER)
                    }
                };
                let tally = if *counted == Summary::Count { Tally::Count } else { Tally::Exists };
                (input, Operation::Tally(tally(code)))
            }
        };
        Ok(Output { input, filter, window: chain.window, operation, target: 0 })
    }

    fn nest(&mut self, inner: &Feature, instances: &Instances) -> Result<Input> {
        let (position, output) = Self::compile(&mut self.inner, inner, instances)?;
        let outputs = &mut self.inner[position].outputs;
        let target = outputs.iter().rposition(|known| *known == output).unwrap_or_else(|| {
            outputs.push(output);
            outputs.len() - 1
        });
        Ok(Input::Nested(position, target))
    }

    /// The variable at the end of these lookups from the rows.
    fn variable(&mut self, lookups: &[Variable], instances: &Instances) -> Result<usize> {
        lookups.iter().try_fold(0, |from, Variable { step, .. }| {
            if let Some(known) = self.lookups.iter().position(|l| l.0 == from && l.1 == *step) {
                return Ok(known + 1);
            }
            self.lookups.push((from, step.clone(), instances.hop(step)?));
            Ok(self.lookups.len())
        })
    }

    fn slot(&mut self, feature: &Feature, term: &Term, instances: &Instances) -> Result<usize> {
        let variable =
            self.variable(&feature.variables[self.hops.len()..term.variable], instances)?;
        let is_same = |slot: &Slot| slot.variable == variable && slot.attribute == term.attribute;
        if let Some(known) = self.slots.iter().rposition(is_same) {
            return Ok(known);
        }
        let reader = instances.reader(feature.table_of(term.variable), &term.attribute)?;
        self.slots.push(Slot::new(variable, term.attribute.clone(), reader));
        Ok(self.slots.len() - 1)
    }

    /// Builds the child indexes that a walk needs, while all the threads are free to help.
    pub fn group_children(&self) {
        self.hops.iter().filter(|hop| !hop.is_lookup()).for_each(|hop| hop.index().prepare());
        self.inner.iter().for_each(Self::group_children);
    }

    /// Numbers the outputs, then brings those that share work together.
    pub fn finish(&mut self) {
        self.outputs.iter_mut().enumerate().for_each(|(target, output)| output.target = target);
        self.outputs.sort_by(|a, b| {
            (a.input, a.filter).cmp(&(b.input, b.filter)).then(a.window.total_cmp(&b.window))
        });
        self.inner.iter_mut().for_each(Self::finish);
    }
}
