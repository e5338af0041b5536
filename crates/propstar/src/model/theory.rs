//! A tree or rules, translated back to first-order clauses.

use std::fmt;

use propstar_features::{Clause, Describe, Summary};
use propstar_learners::{Comparison, Conclusion, Condition, Rule};
use relsql::Value;
use serde::Serialize;

use crate::{Error, LearnerModel, Model, Result};

/// One rule, or one leaf of a tree.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct LearnedClause {
    /// The clause, in Prolog.
    pub clause: String,
    /// The class or the number that it predicts.
    pub prediction: String,
    /// The training instances that it covers.
    pub coverage: usize,
    /// The share of them in its class; none in a regression.
    pub precision: Option<f64>,
}

/// A model as clauses. It displays as Prolog, with the figures in comments.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Theory {
    /// The clauses.
    pub clauses: Vec<LearnedClause>,
    /// Whether they are a tree's leaves, of which exactly one covers each instance.
    pub exclusive: bool,
}

impl Model {
    /// The model as clauses, if its one learner is a tree or rules. It needs no database.
    ///
    /// A first-order feature is written out in full. Any other is a predicate named after it.
    pub fn rules(&self) -> Result<Theory> {
        let readable = match self.members() {
            [member] => match member.learner() {
                LearnerModel::Rules(model) => Some((member, model.rules().to_vec(), false)),
                LearnerModel::Trees(model) => model.rules().map(|rules| (member, rules, true)),
                _ => None,
            },
            _ => None,
        };
        let fault =
            "must be `tree` or `rules` for a model to read as clauses; fit it again with one";
        let (member, rules, exclusive) =
            readable.ok_or_else(|| Error::setting("learner", fault))?;
        let columns = self.families[member.family()].columns();
        let clauses = rules.iter().map(|rule| self.translate(rule, columns)).collect::<Option<_>>();
        let damaged = propstar_core::Error::Damaged("a rule has no such feature or class");
        Ok(Theory { clauses: clauses.ok_or(damaged)?, exclusive })
    }

    fn translate(&self, rule: &Rule, columns: &dyn Describe) -> Option<LearnedClause> {
        let mut body = Clause::default();
        for condition in &rule.conditions {
            (condition.column < columns.width()).then(|| require(&mut body, condition, columns))?;
        }
        let (conclusion, precision) = match &rule.conclusion {
            Conclusion::Number(number) => (Value::Number(*number), None),
            Conclusion::Class { class, counts } => (
                Value::Text(self.classes()?.get(*class)?),
                Some(counts[*class] as f64 / rule.rows as f64),
            ),
        };
        let scope = self.scope();
        let head = format!("{}.{}", scope.table, scope.target.as_deref().unwrap_or("target"));
        let (clause, prediction) = (body.text(&head, Some(conclusion)), conclusion.to_string());
        Some(LearnedClause { clause, prediction, coverage: rule.rows, precision })
    }
}

fn require(body: &mut Clause, condition: &Condition, columns: &dyn Describe) {
    let feature = columns.describe(condition.column);
    if let Some(feature) =
        feature.filter(|f| matches!(f.summary, Summary::Exists | Summary::Absent))
    {
        return body.require(&feature, condition.holds(1.0));
    }
    // A missing value has no fact, so a side that takes it is the negation of the other side.
    let bound = Some(condition.threshold);
    let (low, high) = match (condition.comparison, condition.or_missing) {
        (Comparison::Above, false) | (Comparison::AtMost, true) => (bound, None),
        (Comparison::AtMost, false) | (Comparison::Above, true) => (None, bound),
        (Comparison::Present | Comparison::Missing, _) => (None, None),
    };
    body.require_range(&columns.name(condition.column), low, high, !condition.holds(f64::NAN));
}

impl fmt::Display for Theory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.exclusive {
            true => "% Exactly one clause covers each instance.",
            false => {
                "% The clauses that cover an instance vote. With none, it gets the commonest class."
            }
        })?;
        for LearnedClause { clause, coverage, precision, .. } in &self.clauses {
            let precision = precision.map(|p| format!(", precision {p:.3}")).unwrap_or_default();
            write!(f, "\n\n% coverage {coverage}{precision}\n{clause}")?;
        }
        Ok(())
    }
}
