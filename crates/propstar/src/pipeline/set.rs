//! Reading and setting parameters by name.

use propstar_core::random::generator;
use propstar_eval::Search;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Auto, Error, Features, Method, Pipeline, Result};

/// Parameters that can be listed and set by name, as the command line's `--set` does.
///
/// A full name is a path such as `words.paths.order`. Any ending of it will do, such as `order`,
/// if no other parameter ends the same.
pub trait Settings: Serialize + DeserializeOwned {
    /// Every parameter's full name, with its value as JSON.
    fn settings(&self) -> Vec<(String, String)> {
        let mut tree = tree(self);
        leaves(&mut tree).into_iter().map(|(name, value)| (name, value.to_string())).collect()
    }

    /// Sets one parameter. `value` is JSON, a bare word, or a list with commas and no brackets.
    fn set(&self, name: &str, value: &str) -> Result<Self> {
        let parse =
            |text: &str| serde_json::from_str(text).unwrap_or_else(|_| Value::from(text.trim()));
        let attempt = |value: Value| {
            let mut tree = tree(self);
            *find(&mut tree, &name.trim().replace('-', "_"))? = value;
            serde_json::from_value(tree)
                .map_err(|fault| Error::setting(name, format!("cannot take that value: {fault}")))
        };
        attempt(parse(value))
            .or_else(|error| attempt(value.split(',').map(parse).collect()).map_err(|_| error))
    }

    /// A search over the grid of each named parameter's values. With `trials`, only that many
    /// points of the grid are tried, drawn by `seed`.
    ///
    /// Each parameter's values are separated by commas; those that are lists go in brackets.
    fn search(
        &self,
        grid: &[(String, String)],
        trials: Option<usize>,
        seed: u64,
    ) -> Result<Search<Self>>
    where
        Self: Clone,
    {
        let values: Vec<Vec<String>> = grid.iter().map(|(_, list)| split(list)).collect();
        let size = values.iter().fold(1usize, |size, values| size.saturating_mul(values.len()));
        let count = trials.unwrap_or(size).min(size);
        if !(1..=MAX_TRIALS).contains(&count) {
            return Err(Error::setting(
                "trials",
                format!("must be between 1 and {MAX_TRIALS}; the grid has {size} points"),
            ));
        }
        let mut points = rand::seq::index::sample(&mut generator(seed, 0), size, count).into_vec();
        points.sort_unstable();
        let candidate = |mut point: usize| {
            let (mut choices, mut params) = (Vec::new(), self.clone());
            for ((name, _), values) in grid.iter().zip(&values).rev() {
                let value = &values[point % values.len()];
                point /= values.len();
                params = params.set(name, value)?;
                choices.insert(0, (name.clone(), value.clone()));
            }
            Ok((choices, params))
        };
        let mut search = Search::new(points.into_iter().map(candidate).collect::<Result<_>>()?);
        search.seed = seed;
        Ok(search)
    }

    /// Sets the seed of every stage.
    fn seeded(&self, seed: u64) -> Result<Self> {
        let mut tree = tree(self);
        leaves(&mut tree)
            .into_iter()
            .filter(|(name, _)| ends_with(name, "seed"))
            .for_each(|(_, value)| *value = seed.into());
        serde_json::from_value(tree).map_err(|fault| Error::setting("seed", fault.to_string()))
    }
}

const MAX_TRIALS: usize = 10_000;

/// The values of a list, split at the commas outside brackets.
fn split(list: &str) -> Vec<String> {
    let mut depth = 0;
    let is_separator = |letter: char| {
        depth += i32::from(letter == '[') - i32::from(letter == ']');
        letter == ',' && depth == 0
    };
    list.split(is_separator).map(|value| value.trim().to_owned()).collect()
}

impl Settings for Auto {}
impl Settings for Pipeline {}
impl Settings for Method {}
impl Settings for Features {}

/// Through text, so that an `f32` keeps its short form.
fn tree(params: &impl Serialize) -> Value {
    serde_json::to_string(params).and_then(|text| serde_json::from_str(&text)).unwrap_or_default()
}

/// The levels that only say which variant follows, and that names leave out.
const WRAPPERS: [&str; 4] = ["pipeline", "auto", "features", "learner"];

fn leaves(tree: &mut Value) -> Vec<(String, &mut Value)> {
    let Value::Object(fields) = tree else { return vec![(String::new(), tree)] };
    let mut all = Vec::new();
    for (field, value) in fields {
        let hidden = value.is_object() && WRAPPERS.contains(&field.as_str());
        all.extend(leaves(value).into_iter().map(|(name, leaf)| match name.as_str() {
            _ if hidden => (name, leaf),
            "" => (field.clone(), leaf),
            _ => (format!("{field}.{name}"), leaf),
        }));
    }
    all
}

fn ends_with(full: &str, name: &str) -> bool {
    full.strip_suffix(name).is_some_and(|start| start.is_empty() || start.ends_with('.'))
}

fn find<'a>(tree: &'a mut Value, name: &str) -> Result<&'a mut Value> {
    let (mut found, others): (Vec<_>, Vec<_>) =
        leaves(tree).into_iter().partition(|(full, _)| ends_with(full, name));
    if found.iter().any(|(full, _)| full == name) {
        found.retain(|(full, _)| full == name);
    }
    if found.len() > 1 {
        let names: Vec<String> = found.into_iter().map(|(full, _)| format!("`{full}`")).collect();
        return Err(Error::setting(
            name,
            format!("could be {}; write one of those", names.join(" or ")),
        ));
    }
    let known = others.iter().flat_map(|(full, _)| [full.rsplit('.').next().unwrap_or(full), full]);
    found.pop().map(|(_, leaf)| leaf).ok_or_else(|| Error::unknown("parameter", name, known))
}
