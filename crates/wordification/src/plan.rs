//! Choosing the sources, their bins and their conjunctions from the training instances.

use propstar_core::{Context, Notice, Result};
use propstar_features::{Bins, Survey, Term, Variable};
use rayon::prelude::*;
use relsql::{Attribute, ColumnType, Instances, PathInfo, PathSet, Reader};

use crate::Wordification;
use crate::source::{Encoding, Slot, Source};

/// The rows surveyed at the end of each path.
const SURVEY: usize = 20_000;
/// Whole numbers with at most this many values may be codes, and give an item for each.
const MAX_CODES: usize = 64;
/// The ranges of a number inside a conjunction, where finer ones would be too rare.
const PAIR_BINS: usize = 4;
/// A guess at the words in a cell of free text, for the budget.
const WORDS_PER_TEXT: usize = 20;

/// A slot, with the number of values that it would bring to a conjunction if it can be in one.
struct Candidate {
    attribute: Attribute,
    encoding: Encoding,
    single: bool,
    values: Option<usize>,
}

pub(crate) fn plan(
    params: &Wordification,
    instances: &Instances,
    context: &Context,
) -> Result<(Vec<Source>, Vec<Notice>)> {
    let PathSet { paths, mut notices, .. } =
        instances.paths(&params.paths, params.cap(), context)?;
    // Each path belongs to the source of its last to-many step.
    let mut head = Vec::with_capacity(paths.len());
    for (position, info) in paths.iter().enumerate() {
        let parent =
            info.parent.filter(|_| info.path.0.last().is_some_and(|step| step.is_lookup()));
        head.push(parent.map_or(position, |parent| head[parent]));
    }
    let mut heads: Vec<usize> =
        (0..paths.len()).filter(|&i| head[i] == i && paths[i].same_as.is_none()).collect();
    heads.sort_by_key(|&i| paths[i].path.order());
    let build = |&first: &usize| {
        context.check()?;
        let members: Vec<usize> = (first..paths.len()).filter(|&i| head[i] == first).collect();
        source(params, instances, &paths, &members)
    };
    let sources = heads.par_iter().map(build).collect::<Result<Vec<_>>>()?;

    let mut budget = params.items_per_instance as f64
        + params.spare_items as f64 / instances.len().max(1) as f64;
    let (mut admitted, mut cut) = (Vec::new(), Vec::new());
    for (mut source, first) in sources.into_iter().zip(heads) {
        let rows = params.cap().map_or(paths[first].rows, |cap| paths[first].rows.min(cap as f64));
        let cost = |slot: &Slot| if slot.encoding == Encoding::Words { WORDS_PER_TEXT } else { 1 };
        let singles = rows * (1 + source.slots.iter().map(cost).sum::<usize>()) as f64;
        if singles > budget && source.path.order() > 1 {
            cut.push(source.path);
            continue;
        }
        if source.path.order() > 0 {
            source.pairs.truncate(((budget - singles) / rows / 2.0) as usize);
        }
        budget -= singles + rows * source.pairs.len() as f64;
        admitted.push(source.without_idle_slots());
    }
    notices.extend(PathSet::cut_notice(&cut, "`spare_items`"));
    Ok((admitted, notices))
}

/// The source whose variables are the paths at `members`: a head, then its lookups.
fn source(
    params: &Wordification,
    instances: &Instances,
    paths: &[PathInfo],
    members: &[usize],
) -> Result<Source> {
    let path = paths[members[0]].path.clone();
    let presence = params.key_items && !path.0.is_empty();
    let mut source =
        Source { path, lookups: Vec::new(), slots: Vec::new(), pairs: Vec::new(), presence };
    // For each slot that can be in a conjunction: its position, distance and number of values.
    let mut pairable = Vec::new();
    for (variable, &member) in members.iter().enumerate() {
        let info = &paths[member];
        let from = members[..variable].iter().position(|&other| Some(other) == info.parent);
        if let Some((from, step)) = from.zip(info.path.0.last()) {
            source.lookups.push(Variable { from, step: step.clone() });
        }
        let survey = Survey::new(instances, info, SURVEY);
        for attribute in instances.attributes(info.path.0.last())? {
            let reader = instances.reader(info.path.end(&instances.scope().table), &attribute)?;
            for candidate in candidates(params, &survey, &reader, attribute) {
                pairable.extend(
                    candidate.values.map(|values| (source.slots.len(), info.path.0.len(), values)),
                );
                source.slots.push(Slot {
                    term: Term::new(variable, candidate.attribute),
                    encoding: candidate.encoding,
                    single: candidate.single && info.same_as.is_none(),
                });
            }
        }
    }
    pairable.sort_by_key(|&(_, distance, values)| (distance, values));
    pairable.truncate(params.pairs.saturating_add(1));
    let mut pairs = Vec::new();
    for (i, &(a, a_distance, a_values)) in pairable.iter().enumerate() {
        for &(b, b_distance, b_values) in &pairable[..i] {
            pairs.push(((a_distance + b_distance, a_values * b_values), (a.min(b), a.max(b))));
        }
    }
    pairs.sort_unstable();
    source.pairs = pairs.into_iter().take(params.pairs).map(|(_, pair)| pair).collect();
    Ok(source)
}

fn candidates(
    params: &Wordification,
    survey: &Survey,
    reader: &Reader,
    attribute: Attribute,
) -> Vec<Candidate> {
    let candidate = |encoding, single, values| Candidate {
        attribute: attribute.clone(),
        encoding,
        single,
        values,
    };
    let is_identity = matches!(attribute, Attribute::Identity(_));
    if is_identity && !params.key_items {
        return Vec::new();
    }
    if attribute.kind() == ColumnType::Text {
        return vec![candidate(Encoding::Words, true, None)];
    }
    if !attribute.kind().is_ordered() {
        let levels = survey.levels(reader);
        let least = params.min_frequency.max(if is_identity { 2 } else { 1 });
        let common = || levels.iter().filter(|level| level.instances >= least);
        // A sample can miss the repeats of a column with very many values.
        if common().next().is_none() && (survey.is_whole() || is_identity) {
            return Vec::new();
        }
        let mostly_common =
            2 * common().map(|level| level.rows).sum::<usize>() >= survey.row_count();
        return vec![candidate(
            Encoding::Exact,
            true,
            (levels.len() > 1 && mostly_common).then_some(levels.len()),
        )];
    }
    let numbers = survey.numbers(reader);
    let distinct = numbers.chunk_by(|a, b| a == b).count();
    let has_null = numbers.len() < survey.row_count();
    if distinct + usize::from(has_null) < 2 && survey.is_whole() {
        return Vec::new();
    }
    let bins = Bins::quantiles(&numbers, params.bins);
    let codes = attribute.kind() == ColumnType::Integer
        && distinct <= MAX_CODES
        && 4 * distinct <= numbers.len();
    let exact = codes.then(|| candidate(Encoding::Exact, true, Some(distinct)));
    match exact {
        Some(exact) if distinct <= 2 || !params.cumulative => vec![exact],
        Some(exact) => vec![exact, candidate(Encoding::Sides(bins), true, None)],
        None if distinct <= 2 || !params.cumulative => {
            vec![candidate(Encoding::Ranges(bins), true, Some(distinct.min(params.bins)))]
        }
        None => {
            let coarse = Bins::quantiles(&numbers, PAIR_BINS.min(params.bins));
            let values = Some(coarse.edges().len() + 1);
            vec![
                candidate(Encoding::Sides(bins), true, None),
                candidate(Encoding::Ranges(coarse), false, values),
            ]
        }
    }
}
