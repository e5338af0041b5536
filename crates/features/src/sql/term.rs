//! Values and tests of one match, as [`relsql::Reader`] and [`Condition::holds`] define them.

use relsql::{Attribute, ColumnType, Timestamp};

use super::dialect::{all, when};
use super::source::Form;
use super::{Query, number};
use crate::{Comparison, Condition, Feature, Literal, Term, Test};

/// A feature's variables as rows, and the frame from which they are read.
#[derive(Clone, Debug)]
pub(super) struct Match<'f> {
    pub feature: &'f Feature,
    pub frame: usize,
    /// The row of each variable that has one so far.
    pub rows: Vec<Option<usize>>,
}

impl<'f> Match<'f> {
    pub fn new(feature: &'f Feature, frame: usize, start: usize) -> Self {
        let mut rows = vec![None; feature.variables.len() + 1];
        rows[0] = Some(start);
        Self { feature, frame, rows }
    }

    pub fn row(&self, variable: usize) -> usize {
        self.rows[variable].expect("a variable is joined before it is read")
    }
}

/// Stored units as those of output: days for dates.
fn in_units(stored: &str, kind: ColumnType) -> String {
    match kind {
        ColumnType::Date => format!("({stored} / {})", number(Timestamp::DAY as f64)),
        _ => stored.into(),
    }
}

impl Query<'_> {
    /// Gives a row to every variable that lookups reach from those that have one.
    pub(super) fn look_up(&mut self, at: &mut Match) {
        for (i, variable) in at.feature.variables.iter().enumerate() {
            if let (None, Some(from)) = (at.rows[i + 1], at.rows[variable.from])
                && variable.step.is_lookup()
            {
                at.rows[i + 1] = Some(self.lookup(at.frame, from, &variable.step));
            }
        }
    }

    /// A term's cells: one, or several for the identity of a composite key.
    pub(super) fn cells(&mut self, at: &Match, term: &Term) -> Vec<String> {
        let (row, frame) = (at.row(term.variable), at.frame);
        let mut read = |(column, kind): (&str, ColumnType)| {
            if kind == ColumnType::Blob {
                self.refuse(format!("`{column}` holds bytes, which name a feature; `ignore` it"));
            }
            self.read(row, column, kind.into(), frame)
        };
        let cells: Vec<String> = term.attribute.columns().into_iter().map(&mut read).collect();
        match term.attribute {
            Attribute::Column(..) | Attribute::Identity(_) => cells,
            Attribute::Age(_, kind) => {
                vec![in_units(&format!("({} - {})", self.cutoff(frame), cells[0]), kind)]
            }
            Attribute::Cutoff(_, kind) => vec![in_units(&self.cutoff(frame), kind)],
            Attribute::Label(..) => {
                let time = self.time(row, frame).unwrap_or_else(|| "NULL".into());
                let delay = self.scope.label_delay.map_or_else(|| "NULL".into(), number);
                vec![when(&[format!("{time} + {delay} < {}", self.cutoff(frame))], &cells[0])]
            }
        }
    }

    /// A term as a double.
    pub(super) fn number_of(&mut self, at: &Match, term: &Term) -> String {
        let cell = self.cells(at, term).concat();
        match (&term.attribute, term.attribute.kind()) {
            (Attribute::Cutoff(..), _) => cell,
            (_, kind @ (ColumnType::Date | ColumnType::Number)) => in_units(&cell, kind),
            (_, ColumnType::Integer | ColumnType::Boolean) => self.dialect().double(&cell),
            _ => self.dialect().double("NULL"),
        }
    }

    /// A term's words, among which `word` will be looked for.
    pub(super) fn words_of(&mut self, at: &Match, term: &Term, word: &str) -> String {
        let row = at.row(term.variable);
        let Attribute::Column(column, _) = &term.attribute else {
            self.refuse(format!("`{}` looks for a word in what is not stored text", at.feature));
            return String::new();
        };
        self.sources[self.rows[row].source].letters.extend(word.chars());
        self.read(row, column, Form::Words, at.frame)
    }

    pub(super) fn literal(&mut self, literal: &Literal) -> String {
        match literal {
            Literal::Null => "NULL".into(),
            Literal::Integer(n) => n.to_string(),
            Literal::Number(x) => number(*x),
            Literal::Boolean(truth) => u8::from(*truth).to_string(),
            Literal::Date(microseconds) => number(*microseconds as f64),
            Literal::Text(text) => self.text(text),
        }
    }

    /// The conditions that a term has a value.
    pub(super) fn known(&mut self, at: &Match, term: &Term) -> Vec<String> {
        self.cells(at, term).iter().map(|cell| format!("{cell} IS NOT NULL")).collect()
    }

    pub(super) fn condition(&mut self, at: &Match, term: &Term, condition: &Condition) -> String {
        match condition {
            Condition::IsNull => format!("NOT ({})", all(&self.known(at, term))),
            Condition::Equals(literals) => {
                let pairs = self.cells(at, term).into_iter().zip(literals);
                let equal = pairs.map(|(cell, value)| format!("{cell} = {}", self.literal(value)));
                all(&equal.collect::<Vec<_>>())
            }
            Condition::Within(None, None) => all(&self.known(at, term)),
            Condition::Within(low, high) => {
                let x = self.number_of(at, term);
                let low = low.map(|low| format!("{x} > {}", number(low)));
                let high = high.map(|high| format!("{x} <= {}", number(high)));
                all(&low.into_iter().chain(high).collect::<Vec<_>>())
            }
            Condition::HasWord(word) => {
                let (words, word) =
                    (self.words_of(at, term, word), self.text(&format!(" {word} ")));
                self.dialect().contains(&words, &word)
            }
        }
    }

    pub(super) fn test(&mut self, at: &Match, test: &Test) -> String {
        match test {
            Test::Value(term, condition) => self.condition(at, term, condition),
            Test::Recent(age, span) => format!("{} <= {}", self.number_of(at, age), number(*span)),
            Test::Compare(a, Comparison::Less, b) => {
                format!("{} < {}", self.number_of(at, a), self.number_of(at, b))
            }
            Test::Compare(a, comparison, b) => {
                let sorts = |term: &Term| -> Vec<bool> {
                    term.attribute.columns().iter().map(|column| column.1.is_coded()).collect()
                };
                let pairs = self.cells(at, a).into_iter().zip(self.cells(at, b));
                let equal = match sorts(a) == sorts(b) {
                    true => all(&pairs.map(|(a, b)| format!("{a} = {b}")).collect::<Vec<_>>()),
                    false => "1 = 0".into(),
                };
                match comparison {
                    Comparison::Equal => equal,
                    _ => {
                        all(&[self.known(at, a), self.known(at, b), vec![format!("NOT ({equal})")]]
                            .concat())
                    }
                }
            }
        }
    }

    /// The conditions that these variables have rows, where no test or step implies it.
    pub(super) fn found(&mut self, at: &Match, variables: &[usize]) -> Vec<String> {
        let is_implied = |variable: usize| {
            let reads = |test: &Test| test.terms().iter().any(|term| term.variable == variable);
            let mut tests = at.feature.tests.iter();
            at.feature.variables.iter().any(|next| next.from == variable)
                || tests
                    .any(|test| !matches!(test, Test::Value(_, Condition::IsNull)) && reads(test))
        };
        let unproven = variables.iter().filter(|&&variable| variable > 0 && !is_implied(variable));
        unproven.filter_map(|&variable| self.presence(at.row(variable), at.frame)).collect()
    }
}
