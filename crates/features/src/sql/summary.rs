//! The value of a feature, from the groupings along its paths.

use super::dialect::{all, when};
use super::frame::{GROUP, Start};
use super::term::Match;
use super::{Dialect, Query, number};
use crate::{Condition, Feature, Literal, Quantity, Statistic, Summary, Term, Test, Timing};

impl Query<'_> {
    /// The value in `frame` of a feature whose variable 0 is `start`. It is a double or NULL.
    pub(super) fn value(&mut self, frame: usize, start: usize, feature: &Feature) -> String {
        let (mut at, dialect) = (Match::new(feature, frame, start), self.dialect());
        let everything: Vec<usize> = (0..at.rows.len()).collect();
        if let Summary::Exists | Summary::Absent = feature.summary {
            let exists = dialect.flag(&all(&self.exists(at, &everything)));
            return if feature.summary == Summary::Exists {
                exists
            } else {
                format!("(1 - {exists})")
            };
        }
        self.look_up(&mut at);
        let spine = spine(&at);
        if !spine.is_empty() {
            self.enter(&mut at, &spine);
            self.look_up(&mut at);
        }
        let mut guard = self.found(&at, &everything);
        guard.extend(feature.tests.iter().map(|test| self.test(&at, test)));

        let (hint, aggregate, of_nothing) = match (&feature.summary, spine.is_empty()) {
            (Summary::Item | Summary::Count, true) => return dialect.flag(&all(&guard)),
            (Summary::Value(of), true) => return when(&guard, &self.quantity(&at, of)),
            (Summary::Item | Summary::Count, false) => {
                let counted = if guard.is_empty() { "*".into() } else { when(&guard, "1") };
                ("count".into(), dialect.double(&format!("COUNT({counted})")), true)
            }
            (Summary::Statistic(statistic, of), false) => {
                let x = when(&guard, &self.quantity(&at, of));
                let aggregate = self.statistic(at.frame, *statistic, &x);
                (statistic.to_string(), aggregate, *statistic == Statistic::Sum)
            }
            (Summary::Timed(timing, of, age), false) => {
                let (x, age) = (self.quantity(&at, of), self.number_of(&at, age));
                guard.extend([&x, &age].map(|value| format!("{value} IS NOT NULL")));
                let aggregate =
                    self.timing(at.frame, *timing, &when(&guard, &x), &when(&guard, &age));
                (timing.to_string(), aggregate, false)
            }
            (Summary::Distinct(term), false) => {
                ("distinct".into(), dialect.double(&self.distinct(&at, term, guard)), true)
            }
            (Summary::Mode(term, value), false) => {
                ("mode".into(), self.mode(&at, term, value, guard), false)
            }
            _ => {
                self.refuse(format!("the summary of `{feature}` does not suit its path"));
                return String::new();
            }
        };
        let column = self.output(at.frame, &hint, aggregate);
        if of_nothing { format!("COALESCE({column}, 0)") } else { column }
    }

    /// Moves into the grouping that joins these variables.
    fn enter(&mut self, at: &mut Match, spine: &[usize]) {
        let step = |&variable: &usize| {
            let variable = &at.feature.variables[variable - 1];
            let inner = spine.iter().position(|&earlier| earlier == variable.from);
            let start = inner.map_or_else(|| Start::Outer(at.row(variable.from)), Start::Inner);
            (start, variable.step.clone())
        };
        at.frame = self.group(at.frame, spine.iter().map(step).collect());
        for (&variable, &row) in spine.iter().zip(&self.frames[at.frame].rows) {
            at.rows[variable] = Some(row);
        }
    }

    /// The conditions that `variables` have a match. Parts that share no test are grouped apart,
    /// so that their rows are never multiplied.
    fn exists(&mut self, at: Match, variables: &[usize]) -> Vec<String> {
        let (mut here, feature) = (at.clone(), at.feature);
        self.look_up(&mut here);
        let is_ours = |variable: usize| variables.contains(&variable);
        let (placed, mut waiting): (Vec<usize>, Vec<usize>) =
            variables.iter().partition(|&&variable| here.rows[variable].is_some());
        let mut conditions = self.found(&here, &placed);
        let ends = |test: &Test| test.terms().iter().map(|term| term.variable).collect::<Vec<_>>();
        for test in &feature.tests {
            let ends = ends(test);
            if ends.iter().all(|&v| here.rows[v].is_some()) && ends.into_iter().any(is_ours) {
                conditions.push(self.test(&here, test));
            }
        }
        let steps = (1..).zip(&feature.variables).map(|(to, variable)| vec![variable.from, to]);
        let ties: Vec<Vec<usize>> = steps.chain(feature.tests.iter().map(ends)).collect();
        while !waiting.is_empty() {
            let mut part = vec![waiting.remove(0)];
            while let Some(next) = waiting.iter().position(|variable| {
                ties.iter()
                    .any(|tie| tie.contains(variable) && tie.iter().any(|v| part.contains(v)))
            }) {
                part.push(waiting.remove(next));
            }
            part.sort_unstable();
            let is_head = |&v: &usize| here.rows[feature.variables[v - 1].from].is_some();
            let mut inside = here.clone();
            self.enter(&mut inside, &part.iter().copied().filter(is_head).collect::<Vec<_>>());
            let (frame, holds) = (inside.frame, self.exists(inside, &part));
            let any = self.output(frame, "any", format!("MAX({})", when(&holds, "1")));
            conditions.push(format!("{any} = 1"));
        }
        conditions
    }

    fn quantity(&mut self, at: &Match, quantity: &Quantity) -> String {
        match quantity {
            Quantity::Number(term) => self.number_of(at, term),
            Quantity::Indicator(term, condition) => {
                let flag = self.dialect().flag(&self.condition(at, term, condition));
                if *condition == Condition::IsNull {
                    flag
                } else {
                    when(&self.known(at, term), &flag)
                }
            }
            Quantity::Nested(variable, inner) => self.value(at.frame, at.row(*variable), inner),
        }
    }

    /// An aggregate of the row's whole group, as a column of the row.
    fn over_group(&mut self, frame: usize, function: &str, x: &str) -> String {
        self.window(frame, function, format!("{function}({x}) OVER (PARTITION BY {GROUP})"))
    }

    fn statistic(&mut self, frame: usize, statistic: Statistic, x: &str) -> String {
        let is_basic = self.dialect() == Dialect::Sqlite;
        let mut ranks = || {
            let rank = format!("ROW_NUMBER() OVER (PARTITION BY {GROUP} ORDER BY {x} NULLS LAST)");
            (self.window(frame, "rank", rank), self.over_group(frame, "COUNT", x))
        };
        let first_where = |condition: String| format!("MIN(CASE WHEN {condition} THEN {x} END)");
        match statistic {
            Statistic::Sum => format!("SUM({x})"),
            Statistic::Mean => format!("AVG({x})"),
            Statistic::Min => format!("MIN({x})"),
            Statistic::Max => format!("MAX({x})"),
            Statistic::Range => format!("MAX({x}) - MIN({x})"),
            Statistic::Deviation if is_basic => {
                let mean = self.over_group(frame, "AVG", x);
                format!("SQRT(AVG(({x} - {mean}) * ({x} - {mean})))")
            }
            Statistic::Deviation => format!("STDDEV_POP({x})"),
            Statistic::Quartile(k) if is_basic => {
                let (rank, n) = ranks();
                let low =
                    format!("MAX(CASE WHEN 4 * ({rank} - 1) <= ({n} - 1) * {k} THEN {x} END)");
                let high = first_where(format!("4 * ({rank} - 1) >= ({n} - 1) * {k}"));
                format!("{low} + ({high} - {low}) * ((COUNT({x}) - 1) * {k} % 4 / 4e0)")
            }
            Statistic::Quartile(k) => {
                let share = f64::from(k) / 4.0;
                format!("PERCENTILE_CONT({share}) WITHIN GROUP (ORDER BY {x})")
            }
            Statistic::Smallest(k) => first_where(format!("{} = {k}", ranks().0)),
            Statistic::Largest(k) => {
                let (rank, n) = ranks();
                first_where(format!("{rank} = {n} + 1 - {k}"))
            }
            Statistic::Quantile(j, q) => {
                let (rank, n) = ranks();
                first_where(format!("{rank} * {} >= {n} * {j}", number(q.max(1).into())))
            }
        }
    }

    /// `x` and `age` are NULL in the same rows.
    fn timing(&mut self, frame: usize, timing: Timing, x: &str, age: &str) -> String {
        if timing == Timing::Trend {
            let (mean, middle) =
                (self.over_group(frame, "AVG", x), self.over_group(frame, "AVG", age));
            let time = format!("({middle} - {age})");
            return format!(
                "CASE WHEN MAX({age}) > MIN({age}) THEN SUM(({x} - {mean}) * {time}) / SUM({time} * {time}) END"
            );
        }
        let end = self.over_group(frame, if timing == Timing::First { "MAX" } else { "MIN" }, age);
        format!("AVG(CASE WHEN {age} = {end} THEN {x} END)")
    }

    /// A term's cells, all NULL unless the match passes and has a value.
    fn guarded_cells(&mut self, at: &Match, term: &Term, guard: &mut Vec<String>) -> Vec<String> {
        guard.extend(self.known(at, term));
        self.cells(at, term).iter().map(|cell| when(guard, cell)).collect()
    }

    fn distinct(&mut self, at: &Match, term: &Term, mut guard: Vec<String>) -> String {
        let cells = self.guarded_cells(at, term, &mut guard);
        if let [cell] = &cells[..] {
            return format!("COUNT(DISTINCT {cell})");
        }
        let cells = cells.join(", ");
        let copy = format!("ROW_NUMBER() OVER (PARTITION BY {GROUP}, {cells} ORDER BY {cells})");
        guard.push(format!("{} = 1", self.window(at.frame, "copy", copy)));
        format!("COUNT({})", when(&guard, "1"))
    }

    fn mode(
        &mut self,
        at: &Match,
        term: &Term,
        value: &[Literal],
        mut guard: Vec<String>,
    ) -> String {
        let cells = self.guarded_cells(at, term, &mut guard).join(", ");
        let frequency = format!("COUNT(*) OVER (PARTITION BY {GROUP}, {cells})");
        let most = format!("MAX({})", when(&guard, &self.window(at.frame, "frequency", frequency)));
        guard.push(self.condition(at, term, &Condition::Equals(value.to_vec())));
        let is_mode = self.dialect().flag(&format!("COUNT({}) = {most}", when(&guard, "1")));
        format!("CASE WHEN {most} > 0 THEN {is_mode} END")
    }
}

/// The variables that have no row yet and are, or lead to, a to-many step.
fn spine(at: &Match) -> Vec<usize> {
    let mut needed = vec![false; at.rows.len()];
    for (i, variable) in at.feature.variables.iter().enumerate().rev() {
        needed[i + 1] |= !variable.step.is_lookup();
        needed[variable.from] |= needed[i + 1];
    }
    (0..needed.len()).filter(|&v| needed[v] && at.rows[v].is_none()).collect()
}
