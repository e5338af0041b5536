//! The language: variables from the keys, and tests from what the training instances reach.

use std::collections::BTreeMap;

use propstar_core::random::mix;
use propstar_core::{Context, Notice, Result};
use propstar_features::{Bins, Comparison, Condition, Survey, Term, Test, Variable, for_each_word};
use rayon::prelude::*;
use relsql::{Attribute, ColumnName, ColumnType, Direction, Instances, PathInfo, Reader, Value};

use crate::Logic;
use crate::program::{Block, Tree};

/// The rows surveyed for each variable.
const SURVEY: usize = 5000;
/// The most pairs of terms compared at one site, the nearest first.
const MAX_PAIRS: usize = 64;

/// The variables and the single literals that the search combines.
pub(crate) struct Bias {
    pub tree: Tree,
    /// Grouped by site. Within one, near terms with few tests come first.
    pub literals: Vec<Block>,
    /// The estimated rows that an instance reaches, over all variables.
    pub rows: f64,
    pub notices: Vec<Notice>,
}

/// What makes two terms comparable.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Type {
    /// Keys to these columns of this table.
    Key(String, Vec<String>),
    /// Columns of this table that show the same set of values, by its hash.
    Values(String, u64),
    Column(String, Attribute),
}

/// A term, with its tests against constants.
struct Property {
    term: Term,
    conditions: Vec<Condition>,
    kind: Option<Type>,
}

impl Bias {
    pub fn new(params: &Logic, instances: &Instances, context: &Context) -> Result<Self> {
        let narrowed = narrow(params, instances)?;
        let view = narrowed.as_ref().unwrap_or(instances);
        let only = only(params, instances)?;
        let mut paths = view.paths(&params.paths, None, context)?;
        if !instances.scope().siblings {
            drop_cousins(&mut paths.paths, &instances.scope().table);
        }
        let arrival = |info: &PathInfo| {
            Some(Variable { from: info.parent?, step: info.path.0.last()?.clone() })
        };
        let variables = paths.paths.iter().filter_map(arrival).collect();
        let tree = Tree { table: instances.scope().table.clone(), variables };
        let properties_of = |(variable, info): (usize, &PathInfo)| {
            context.check()?;
            let table = tree.table_of(variable);
            let mut attributes = view.attributes(info.path.0.last())?;
            attributes.retain(|attribute| {
                let is_listed = |column: &str| only.contains(&ColumnName::new(table, column));
                params.only.is_empty() || attribute.columns().iter().all(|c| is_listed(c.0))
            });
            if attributes.is_empty() {
                return Ok(Vec::new());
            }
            let survey = Survey::new(instances, info, SURVEY);
            let property = |attribute| {
                Property::new(params, instances, &survey, table, Term::new(variable, attribute))
            };
            attributes.into_iter().map(property).collect()
        };
        let properties: Vec<Vec<Property>> =
            paths.paths.par_iter().enumerate().map(properties_of).collect::<Result<_>>()?;
        let literals = tree.sites().flat_map(|site| literals(params, &tree, &properties, site));
        let rows = paths.paths.iter().map(|info| info.rows).sum();
        Ok(Self { literals: literals.collect(), tree, rows, notices: paths.notices })
    }
}

/// The instances with `ignore` hidden too, if it names anything.
fn narrow(params: &Logic, instances: &Instances) -> Result<Option<Instances>> {
    if params.ignore.is_empty() {
        return Ok(None);
    }
    let (db, scope) = (instances.database(), instances.scope().clone());
    let scope = params.ignore.iter().try_fold(scope, |scope, name| scope.ignore(db, name))?;
    Ok(Some(Instances::of_rows(db, scope, instances.list().iter().map(|at| at.row))?))
}

/// Drops the paths that go up a key and later down another to the instances' own table. Like
/// siblings, they tell which other instances happen to be in the database.
fn drop_cousins(paths: &mut Vec<PathInfo>, table: &str) {
    let (mut positions, mut kept) = (Vec::new(), 0);
    paths.retain_mut(|info| {
        let mut after_parent = info.path.0.iter().skip_while(|s| s.direction != Direction::Parent);
        let keep = !after_parent.any(|step| !step.is_lookup() && step.to() == table);
        info.parent = info.parent.map(|parent| positions[parent]);
        positions.push(kept);
        kept += usize::from(keep);
        keep
    });
}

/// The columns that `only` names.
fn only(params: &Logic, instances: &Instances) -> Result<Vec<ColumnName>> {
    let (db, mut columns) = (instances.database(), Vec::new());
    for name in &params.only {
        match db.table(name) {
            Ok(table) => columns
                .extend(table.columns().iter().map(|c| ColumnName::new(table.name(), c.name()))),
            Err(error) if !name.contains('.') => return Err(error.into()),
            Err(_) => columns.push(ColumnName::find(db, name)?),
        }
    }
    Ok(columns)
}

impl Property {
    fn new(
        params: &Logic,
        instances: &Instances,
        survey: &Survey,
        table: &str,
        term: Term,
    ) -> Result<Self> {
        let (attribute, kind) = (&term.attribute, term.attribute.kind());
        let reader = instances.reader(table, attribute)?;
        if kind == ColumnType::Text {
            return Ok(Self { conditions: words(params, survey, &reader), term, kind: None });
        }
        let (mut conditions, mut is_discrete) = (Vec::new(), true);
        let mut thresholds = Vec::new();
        if kind.is_ordered() {
            let numbers = survey.numbers(&reader);
            let distinct = numbers.chunk_by(|a, b| a == b).count();
            // Whole numbers with few values may be codes. Of two values, thresholds say it all.
            is_discrete = kind == ColumnType::Integer
                && 4 * distinct <= numbers.len()
                && distinct <= params.values.saturating_mul(2);
            if !is_discrete || distinct > 2 {
                for &edge in Bins::quantiles(&numbers, params.bins).edges() {
                    thresholds.push(Condition::Within(None, Some(edge)));
                    thresholds.push(Condition::Within(Some(edge), None));
                }
            }
            if !is_discrete && numbers.len() < survey.row_count() {
                thresholds.extend([Condition::IsNull, Condition::Within(None, None)]);
            }
        }
        let levels = if is_discrete { survey.levels(&reader) } else { Vec::new() };
        // The identity of a parent that only one instance has says nothing of another.
        let is_identity = matches!(attribute, Attribute::Identity(_));
        let least = params.min_coverage.max(1 + usize::from(is_identity));
        let common = levels.iter().filter(|level| level.instances >= least).take(params.values);
        conditions.extend(common.map(|level| Condition::is(level.value(&reader))));
        conditions.extend(thresholds);
        let kind = if is_identity {
            let columns = || attribute.columns().into_iter().map(|column| column.0);
            let mut links = instances.database().foreign_keys().iter().map(|key| &key.link);
            let link = links.find(|link| link.table == table && columns().eq(&link.columns));
            link.map(|link| Type::Key(link.parent.clone(), link.parent_columns.clone()))
        } else if levels.len() > 2 && survey.row_count() >= 8 * levels.len() {
            let hashes = levels.iter().map(|level| mix(kind as u64, level.fingerprint));
            Some(Type::Values(table.into(), hashes.fold(0, u64::wrapping_add)))
        } else {
            None
        };
        Ok(Self { term, conditions, kind })
    }
}

/// Tests for the words that the most instances reach.
fn words(params: &Logic, survey: &Survey, reader: &Reader) -> Vec<Condition> {
    // Each word's number of instances, and the last of them.
    let mut counts = BTreeMap::<String, (usize, usize)>::new();
    let mut buffer = String::new();
    for (instance, (_, rows)) in survey.groups().enumerate() {
        for &row in rows {
            let Value::Text(text) = reader.column().value(row) else { continue };
            for_each_word(text, &mut buffer, |word| match counts.get_mut(word) {
                Some(seen) => *seen = (seen.0 + usize::from(seen.1 != instance), instance),
                None => drop(counts.insert(word.into(), (1, instance))),
            });
        }
    }
    let mut words: Vec<_> = counts.into_iter().filter(|w| w.1.0 >= params.min_coverage).collect();
    words.sort_by_key(|word| std::cmp::Reverse(word.1.0));
    words.into_iter().take(params.values).map(|word| Condition::HasWord(word.0)).collect()
}

/// The single literals of a site.
fn literals(params: &Logic, tree: &Tree, properties: &[Vec<Property>], site: usize) -> Vec<Block> {
    let members = |site| (0..tree.len()).filter(move |&variable| tree.site_of(variable) == site);
    let at = |site| members(site).flat_map(|variable| &properties[variable]);
    let test = |test: Test| Block::Test(test.into());
    // Each group of literals, with the lookups that it needs.
    let mut groups: Vec<(usize, Vec<Block>)> = Vec::new();
    for lookup in members(site).skip(1) {
        groups.push((tree.distance(lookup), vec![Block::Exists(lookup, Vec::new())]));
    }
    for Property { term, conditions, .. } in at(site) {
        let tests = conditions.iter().map(|c| test(Test::Value(term.clone(), c.clone())));
        groups.push((tree.distance(term.variable), tests.collect()));
    }
    if params.comparisons {
        let in_view: Vec<&Property> = tree.sites_from(site).flat_map(at).collect();
        for (distance, a, b) in pairs(tree, &in_view, at(site).count()) {
            let compare = |a: &Term, how, b: &Term| test(Test::Compare(a.clone(), how, b.clone()));
            let mut tests = Vec::new();
            if a.attribute.kind() != ColumnType::Number {
                tests.push(compare(a, Comparison::Equal, b));
            }
            if a.attribute.kind().is_ordered() {
                tests.extend([compare(a, Comparison::Less, b), compare(b, Comparison::Less, a)]);
            } else if site > 0 {
                tests.push(compare(a, Comparison::Unequal, b));
            }
            groups.push((distance, tests));
        }
    }
    groups.sort_by_key(|(distance, tests)| (*distance, tests.len()));
    groups.into_iter().flat_map(|group| group.1).collect()
}

/// The nearest pairs of one type whose first is among the first `own` properties, with the
/// lookups that they need.
fn pairs<'a>(
    tree: &Tree,
    properties: &[&'a Property],
    own: usize,
) -> Vec<(usize, &'a Term, &'a Term)> {
    let column = |p: &Property| {
        let table = tree.table_of(p.term.variable).into();
        let is_free_text = p.term.attribute.kind() == ColumnType::Text;
        (!is_free_text).then(|| Type::Column(table, p.term.attribute.clone()))
    };
    let columns: Vec<Option<Type>> = properties.iter().map(|p| column(p)).collect();
    let mut by_type = BTreeMap::<&Type, Vec<usize>>::new();
    for (i, (property, column)) in properties.iter().zip(&columns).enumerate() {
        for kind in property.kind.iter().chain(column) {
            by_type.entry(kind).or_default().push(i);
        }
    }
    let distance = |i: usize| tree.distance(properties[i].term.variable);
    let mut pairs = Vec::new();
    for members in by_type.values() {
        for (next, &i) in (1..).zip(members).take(MAX_PAIRS).filter(|member| *member.1 < own) {
            let others = members[next..].iter().take(MAX_PAIRS);
            pairs.extend(others.map(|&j| (distance(i) + distance(j), i, j)));
        }
    }
    pairs.sort_unstable();
    pairs.dedup();
    let terms = |(distance, i, j): (usize, usize, usize)| {
        (distance, &properties[i].term, &properties[j].term)
    };
    pairs.into_iter().take(MAX_PAIRS).map(terms).collect()
}
