//! The text of one clause.

use relsql::Value;

use super::terms::{atom, number, property, relation, value};
use crate::{Comparison, Condition, Feature, Literal, Summary, Term, Test};

/// The body of a Prolog clause about the instance `A`, built from features.
#[derive(Clone, Debug, Default)]
pub struct Clause {
    literals: Vec<String>,
    /// The variables so far, other than `A`.
    variables: usize,
}

impl Clause {
    /// Requires that a feature has a match, or that it has none. For [`Summary::Absent`] it is
    /// the other way round, so that `holds` always means that the feature is not 0.
    pub fn require(&mut self, feature: &Feature, holds: bool) {
        let literals = self.matches(feature);
        match &literals[..] {
            _ if holds != (feature.summary == Summary::Absent) => self.literals.extend(literals),
            [] => self.literals.push("fail".into()),
            [only] if only.starts_with("\\+ ") => self.literals.push(only[3..].into()),
            [only] => self.literals.push(format!("\\+ {only}")),
            _ => self.literals.push(format!("\\+ ({})", literals.join(", "))),
        }
    }

    /// Requires that the number called `name` is above `low` and at most `high`, or with
    /// `holds` false that it is not: it is outside them, or missing.
    pub fn require_range(&mut self, name: &str, low: Option<f64>, high: Option<f64>, holds: bool) {
        let literals = self.range(&atom(name), "A", low, high);
        match holds {
            true => self.literals.extend(literals),
            false => self.literals.push(format!("\\+ ({})", literals.join(", "))),
        }
    }

    /// The clause `predicate(A) :- ...`, or with a conclusion `predicate(A, conclusion) :- ...`.
    pub fn text(&self, predicate: &str, conclusion: Option<Value<'_>>) -> String {
        let second = conclusion.map(|cell| format!(", {}", value([cell]))).unwrap_or_default();
        match self.literals.join(",\n    ") {
            body if body.is_empty() => format!("{}(_{second}).", atom(predicate)),
            body => format!("{}(A{second}) :-\n    {body}.", atom(predicate)),
        }
    }

    fn variable(&mut self) -> String {
        self.variables += 1;
        let letter = char::from(b'A' + (self.variables % 26) as u8);
        match self.variables / 26 {
            0 => letter.into(),
            round => format!("{letter}{round}"),
        }
    }

    /// Each variable's literal, followed by the tests that it completes.
    fn matches(&mut self, feature: &Feature) -> Vec<String> {
        let (mut rows, mut literals) = (vec!["A".to_owned()], Vec::new());
        for variable in 0..=feature.variables.len() {
            if let Some(arrival) = variable.checked_sub(1).map(|i| &feature.variables[i]) {
                let is_used = feature.terms().any(|term| term.variable == variable)
                    || feature.variables.iter().any(|next| next.from == variable);
                let row = if is_used { self.variable() } else { "_".into() };
                literals.push(format!(
                    "{}({}, {row})",
                    relation(&arrival.step),
                    rows[arrival.from]
                ));
                rows.push(row);
            }
            let is_due =
                |test: &&Test| test.terms().iter().map(|t| t.variable).max() == Some(variable);
            for test in feature.tests.iter().filter(is_due) {
                literals.extend(self.test(feature, test, &rows));
            }
        }
        literals
    }

    fn test(&mut self, feature: &Feature, test: &Test, rows: &[String]) -> Vec<String> {
        let name =
            |term: &Term, words| property(feature.table_of(term.variable), &term.attribute, words);
        let fact = |term: &Term, words, value: &str| {
            format!("{}({}, {value})", name(term, words), rows[term.variable])
        };
        match test {
            Test::Value(term, Condition::IsNull) => vec![format!("\\+ {}", fact(term, false, "_"))],
            Test::Value(term, Condition::Equals(cells)) => {
                vec![fact(term, false, &value(cells.iter().map(Literal::value)))]
            }
            Test::Value(term, Condition::HasWord(word)) => vec![fact(term, true, &atom(word))],
            Test::Value(term, Condition::Within(low, high)) => {
                self.range(&name(term, false), &rows[term.variable], *low, *high)
            }
            Test::Recent(term, span) => {
                self.range(&name(term, false), &rows[term.variable], None, Some(*span))
            }
            Test::Compare(left, comparison, right) => {
                let x = self.variable();
                if *comparison == Comparison::Equal {
                    return vec![fact(left, false, &x), fact(right, false, &x)];
                }
                let y = self.variable();
                let sign = if *comparison == Comparison::Less { "<" } else { "\\==" };
                vec![fact(left, false, &x), fact(right, false, &y), format!("{x} {sign} {y}")]
            }
        }
    }

    fn range(&mut self, name: &str, row: &str, low: Option<f64>, high: Option<f64>) -> Vec<String> {
        let x = if low.or(high).is_some() { self.variable() } else { "_".into() };
        let bounds = [(">", low), ("=<", high)].into_iter();
        let bounds =
            bounds.filter_map(|(sign, bound)| Some(format!("{x} {sign} {}", number(bound?))));
        [format!("{name}({row}, {x})")].into_iter().chain(bounds).collect()
    }
}
