//! A model's features in SQL.

use propstar_features::Feature;
use propstar_features::sql::{Query, SqlError, number, pick};
use wordification::{Weighting, Weights, Words};

use super::{Returns, joined, named};
use crate::{FeatureModel, Result};

pub(super) fn describe(family: &FeatureModel, columns: &[usize]) -> Result<Vec<Feature>, SqlError> {
    let hashed = || SqlError("hashed words have no names; fit with `hashed_width=0`".into());
    columns.iter().map(|&column| family.columns().describe(column).ok_or_else(hashed)).collect()
}

fn describe_all(family: &FeatureModel) -> Result<Vec<Feature>, SqlError> {
    describe(family, &(0..family.columns().width()).collect::<Vec<_>>())
}

/// A relation of the keys, `item` and `value`, with the entries of the family's matrix.
pub(super) fn bag(query: &mut Query, family: &FeatureModel, words: &Words) -> Result<String> {
    if let Some(cap) = words.sample() {
        return Err(SqlError(format!(
            "the model samples {cap} rows of larger neighbourhoods, and SQL sees them whole; fit with `--portable` or `--set words.sample=0`"
        ))
        .into());
    }
    let counts = query.bag(&describe_all(family)?);
    Ok(weigh(query, &counts, words.weights()))
}

/// [`Weights::apply`] on a bag.
pub(super) fn weigh(query: &mut Query, bag: &str, weights: &Weights) -> String {
    let (keys, mut from) = (query.keys(), bag.to_owned());
    let mut value = match weights.weighting() {
        Weighting::Binary => query.dialect().double("1"),
        Weighting::LogTfIdf => "CASE WHEN value > 1 THEN 1 + LN(value) ELSE value END".into(),
        Weighting::Count | Weighting::TfIdf => "value".into(),
    };
    if weights.factors().iter().any(|&factor| factor != 1.0) {
        let row = |(item, &factor): (usize, &f32)| vec![item.to_string(), single(factor)];
        let rows: Vec<_> = weights.factors().iter().enumerate().map(row).collect();
        let factors = query.values("factors", &["item".into(), "factor".into()], &rows);
        (value, from) = (format!("{value} * factor"), format!("{bag} JOIN {factors} USING (item)"));
    }
    let mut bag = bag.to_owned();
    if value != "value" {
        bag =
            query.define("weighted", &format!("SELECT {keys}, item, {value} AS value FROM {from}"));
    }
    if weights.unit_rows() {
        let length = format!("SQRT(SUM(value * value) OVER (PARTITION BY {keys}))");
        let value = format!("COALESCE(value / NULLIF({length}, 0), 0)");
        bag = query.define("scaled", &format!("SELECT {keys}, item, {value} AS value FROM {bag}"));
    }
    bag
}

fn single(x: f32) -> String {
    number(x.into())
}

/// The final `SELECT` of all the features.
pub(super) fn select(
    query: &mut Query,
    families: &[FeatureModel],
    returns: Returns,
) -> Result<String> {
    let has_words = families.iter().any(|family| matches!(family, FeatureModel::Words(_)));
    let mut names = FeatureModel::unique_names(families);
    match returns {
        Returns::Numbered if has_words => {
            let fault = "words come only in long form; leave out `numbered`";
            return Err(SqlError(fault.into()).into());
        }
        Returns::Numbered => names = (1..=names.len()).map(|n| format!("feature_{n}")).collect(),
        _ if has_words || returns == Returns::Long => return long(query, families, &names),
        _ => {}
    }
    let features = families.iter().map(describe_all).collect::<Result<Vec<_>, _>>()?.concat();
    let (blocks, mut select) = (query.blocks(&features), query.named_keys());
    for (column, name) in blocks.iter().flat_map(|block| &block.columns).zip(&names) {
        select.push(named(query, column, name, "ask for `--numbered` or `--long` output"));
    }
    query.check_width(select.len(), "ask for `--long` output, or lower `max_features`");
    let from = joined(query, &blocks.into_iter().map(|block| block.name).collect::<Vec<_>>());
    Ok(format!("SELECT\n  {}\nFROM {from}", select.join(",\n  ")))
}

fn long(query: &mut Query, families: &[FeatureModel], names: &[String]) -> Result<String> {
    let (keys, mut parts, mut first) = (query.keys(), Vec::new(), 0);
    for family in families {
        if let FeatureModel::Words(words) = family {
            let bag = bag(query, family, words)?;
            parts.push(format!("SELECT {keys}, item + {first} AS item, value FROM {bag}"));
            first += family.columns().width();
            continue;
        }
        for block in query.blocks(&describe_all(family)?) {
            let count = block.columns.len();
            // A table of constants cannot be empty, and -1 has no name.
            let items = (first..first + count).map(|item| vec![item.to_string()]);
            let items: Vec<_> = items.chain((count == 0).then(|| vec!["-1".into()])).collect();
            let items = query.values("items", &["item".into()], &items);
            let value = if count == 0 { number(0.0) } else { pick("item", first, &block.columns) };
            let from = format!("{} CROSS JOIN {items}", block.name);
            parts.push(format!("SELECT {keys}, item, {value} AS value\n  FROM {from}"));
            first += count;
        }
    }
    let entries = query.define("entries", &parts.join("\n  UNION ALL\n  "));
    let row = |(item, name): (usize, &String)| vec![item.to_string(), query.text(name)];
    let mut rows: Vec<_> = names.iter().enumerate().map(row).collect();
    if rows.is_empty() {
        rows.push(vec!["0".into(), "''".into()]);
    }
    let names = query.values("names", &["item".into(), "feature".into()], &rows);
    Ok(format!(
        "SELECT {}, feature, value\nFROM {entries} JOIN {names} USING (item)\nWHERE value IS NULL OR value <> 0",
        query.named_keys().join(", ")
    ))
}
