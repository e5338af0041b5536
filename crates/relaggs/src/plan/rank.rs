//! Listing the aggregates, the most promising first.
//!
//! Each has a cost, in doublings of how seldom its like is useful. It adds up from the kind of
//! summary, the rarity of the value, the length of the path, and the number of aggregates that the
//! same rows have been given already, which spreads the budget over the paths.

use propstar_features::{Statistic, Timing};
use rayon::prelude::*;
use relsql::{Attribute, ColumnType};

use super::Catalogue;
use super::catalogue::{Field, Place};
use super::recipe::{Recipe, Subject, Verb};
use crate::{Kind, Relaggs};

const fn of(statistic: Statistic) -> Verb {
    Verb::Statistic(statistic)
}

/// A summary, its cost, and the further cost of putting it in a window.
type Offer = (Kind, Verb, f64, f64);

const ROWS: &[Offer] =
    &[(Kind::Count, Verb::Count, -2.0, 1.0), (Kind::Exists, Verb::Exists, 4.0, 0.0)];
const NUMBERS: &[Offer] = &[
    (Kind::Mean, of(Statistic::Mean), 0.0, 1.0),
    (Kind::Last, Verb::Timed(Timing::Last), 0.0, 9.0),
    (Kind::Sum, of(Statistic::Sum), 1.0, 1.0),
    (Kind::Min, of(Statistic::Min), 1.0, 1.5),
    (Kind::Max, of(Statistic::Max), 1.0, 1.5),
    (Kind::Deviation, of(Statistic::Deviation), 2.0, 2.0),
    (Kind::Trend, Verb::Timed(Timing::Trend), 2.5, 1.5),
    (Kind::Quartiles, of(Statistic::Quartile(2)), 3.0, 3.0),
    (Kind::First, Verb::Timed(Timing::First), 3.5, 4.0),
    (Kind::Range, of(Statistic::Range), 3.5, 2.0),
    (Kind::Quartiles, of(Statistic::Quartile(1)), 4.0, 3.0),
    (Kind::Quartiles, of(Statistic::Quartile(3)), 4.0, 3.0),
];
/// For dates and ages, whose sums mean nothing.
const TIMES: &[Offer] = &[
    (Kind::Since, of(Statistic::Min), -1.0, 9.0),
    (Kind::Since, of(Statistic::Max), 0.0, 6.0),
    (Kind::Mean, of(Statistic::Mean), 1.0, 3.0),
    (Kind::Deviation, of(Statistic::Deviation), 3.0, 3.0),
    (Kind::Range, of(Statistic::Range), 3.0, 3.0),
];
const CATEGORIES: &[Offer] = &[(Kind::Distinct, Verb::Distinct, 1.0, 2.0)];
const LEVELS: &[Offer] = &[
    (Kind::Counts, Verb::Count, 0.5, 1.5),
    (Kind::Shares, of(Statistic::Mean), 0.5, 1.0),
    (Kind::Last, Verb::Timed(Timing::Last), 2.5, 9.0),
    (Kind::Mode, Verb::Mode, 4.5, 3.0),
    (Kind::Exists, Verb::Exists, 5.0, 0.0),
    (Kind::First, Verb::Timed(Timing::First), 5.0, 4.0),
];

/// Beyond this cost a summary is not offered in a window, under a filter or nested.
const SIMPLE: f64 = 2.0;
const CONDITIONAL: f64 = 2.5;
const NESTED: f64 = 1.0;
/// The most values that the numbers of one path are filtered by.
const MAX_FILTERS: usize = 64;

/// The `most` best recipes in order of merit, and how many there were.
pub(crate) fn ranked(params: &Relaggs, catalogue: &Catalogue, most: usize) -> (Vec<Recipe>, usize) {
    let places = &catalogue.places;
    let of_head = |head: usize| {
        let mut list = List { params, catalogue, most, recipes: Vec::new(), offered: 0 };
        (head..places.len())
            .filter(|&place| places[place].head == head)
            .for_each(|p| list.place(p));
        list.trim();
        let Place { path, rows, .. } = &places[head];
        let distance = 1.5 * path.order().saturating_sub(1) as f64
            + 0.25 * (places[head].depth() - path.order()) as f64
            + (1.0 + rows / 100.0).log2() / 2.0;
        for (given, (cost, _)) in list.recipes.iter_mut().enumerate() {
            *cost += distance + (1.0 + given as f64 / 32.0).log2();
        }
        (list.recipes, list.offered)
    };
    let heads = (0..places.len()).into_par_iter().filter(|&place| places[place].head == place);
    let (lists, offered): (Vec<_>, Vec<usize>) = heads.map(of_head).unzip();
    let mut all = lists.concat();
    keep_best(&mut all, most);
    (all.into_iter().map(|(_, recipe)| recipe).collect(), offered.iter().sum())
}

fn keep_best(recipes: &mut Vec<(f64, Recipe)>, most: usize) {
    let order =
        |a: &(f64, Recipe), b: &(f64, Recipe)| a.0.total_cmp(&b.0).then_with(|| a.1.cmp(&b.1));
    if recipes.len() > most {
        recipes.select_nth_unstable_by(most, order);
        recipes.truncate(most);
    }
    recipes.sort_unstable_by(order);
}

/// The recipes of one head and its lookups.
struct List<'a> {
    params: &'a Relaggs,
    catalogue: &'a Catalogue,
    most: usize,
    recipes: Vec<(f64, Recipe)>,
    offered: usize,
}

impl<'a> List<'a> {
    fn trim(&mut self) {
        keep_best(&mut self.recipes, self.most);
    }

    fn push(&mut self, cost: f64, recipe: Recipe) {
        if self.catalogue.is_sound(&recipe) {
            self.offered += 1;
            self.recipes.push((cost, recipe));
            if self.recipes.len() / 8 > self.most {
                self.trim();
            }
        }
    }

    /// Adds a recipe over all time, and in each window at a further cost.
    fn push_with_windows(&mut self, cost: f64, further: f64, recipe: Recipe) {
        self.push(cost, recipe);
        for window in 0..self.catalogue.places[recipe.timed_place()].windows.len() {
            self.push(cost + further, Recipe { window: Some(window), ..recipe });
        }
    }

    fn chosen(&self, offers: &'static [Offer]) -> impl Iterator<Item = Offer> + use<'a> {
        let params = self.params;
        offers.iter().copied().filter(move |offer| params.summaries.contains(&offer.0))
    }

    fn place(&mut self, position: usize) {
        let places = &self.catalogue.places;
        let place = &places[position];
        let lookups = (place.depth() - places[place.head].depth()) as f64;
        let mut add = |cost: f64, subject, offers| match place.head {
            0 => self.lookup(position, cost + lookups / 2.0, subject),
            _ => self.summaries(position, cost + lookups, subject, offers),
        };
        add(if lookups > 0.0 { 1.0 } else { 0.0 }, Subject::Rows, ROWS);
        for (i, field) in place.fields.iter().enumerate() {
            let (id, cost) = ((position, i), field.cost());
            if field.is_number {
                add(cost, Subject::Field(id), field.offers());
            }
            if field.is_category && place.head > 0 {
                add(cost + if field.is_number { 1.0 } else { 0.0 }, Subject::Field(id), CATEGORIES);
            }
            for level in 0..field.levels.len() {
                add(field.level_cost(level), Subject::Level(id, level), LEVELS);
            }
        }
        if place.head > 0 && !place.is_duplicate {
            self.order_statistics(position, lookups);
            if self.params.conditional {
                self.conditional(position, lookups);
            }
        }
    }

    /// A column of the instance's own row, or of a row that it looks up.
    fn lookup(&mut self, place: usize, cost: f64, subject: Subject) {
        let (verb, base) = match subject {
            _ if self.catalogue.places[place].is_duplicate => return,
            Subject::Rows if !self.params.summaries.contains(&Kind::Exists) => return,
            Subject::Rows => (Verb::Exists, -3.0),
            Subject::Field(_) => (Verb::Value, -6.0),
            Subject::Level(..) => (Verb::Value, -2.0),
        };
        self.push(base + cost, Recipe::new(place, subject, verb));
    }

    fn summaries(&mut self, place: usize, base: f64, subject: Subject, offers: &'static [Offer]) {
        let catalogue = self.catalogue;
        for (_, verb, cost, windowed) in self.chosen(offers) {
            let recipe = Recipe::new(place, subject, verb);
            if !catalogue.places[place].is_duplicate {
                self.push_with_windows(base + cost, windowed, recipe);
            }
            if !self.params.nested || cost > SIMPLE {
                continue;
            }
            for (_, outer_verb, outer_cost, windowed) in
                self.chosen(NUMBERS).filter(|o| o.2 <= SIMPLE)
            {
                // These equal the flat summary.
                if matches!(
                    (outer_verb, verb),
                    (
                        Verb::Statistic(Statistic::Sum),
                        Verb::Count | Verb::Statistic(Statistic::Sum)
                    ) | (Verb::Statistic(Statistic::Min), Verb::Statistic(Statistic::Min))
                        | (Verb::Statistic(Statistic::Max), Verb::Statistic(Statistic::Max))
                ) {
                    continue;
                }
                for outer in catalogue.outer_places(place) {
                    let recipe = Recipe { outer: Some((outer, outer_verb)), ..recipe };
                    self.push_with_windows(
                        base + cost + outer_cost + NESTED,
                        windowed + 1.0,
                        recipe,
                    );
                }
            }
        }
    }

    /// Cardinalization and Quantiles, which are cheap because they were asked for.
    fn order_statistics(&mut self, place: usize, base: f64) {
        let (ranks, parts) = (self.params.cardinalization as u16, self.params.quantiles as u16);
        let ranks =
            (1..=ranks).flat_map(|k| [(k, Statistic::Smallest(k)), (k, Statistic::Largest(k))]);
        let parts = (0..=parts).filter(|_| parts > 0).map(|j| (2, Statistic::Quantile(j, parts)));
        let fields = self.catalogue.places[place].fields.iter().enumerate();
        for (i, field) in fields.filter(|(_, field)| field.is_number) {
            for (k, statistic) in ranks.clone().chain(parts.clone()) {
                let recipe = Recipe::new(place, Subject::Field((place, i)), of(statistic));
                self.push_with_windows(
                    base + field.cost() + f64::from(k).log2() / 2.0,
                    3.0,
                    recipe,
                );
            }
        }
    }

    /// The numbers of a place's head, where one of the place's categories has a value.
    fn conditional(&mut self, place: usize, base: f64) {
        let places = &self.catalogue.places;
        let head = places[place].head;
        let mut filters = Vec::new();
        for (i, field) in places[place].fields.iter().enumerate().filter(|(_, field)| field.varies)
        {
            let levels = 0..field.levels.len();
            filters.extend(levels.map(|level| (field.level_cost(level), ((place, i), level))));
        }
        filters.sort_by(|a, b| a.0.total_cmp(&b.0));
        filters.truncate(MAX_FILTERS);
        for (i, field) in
            places[head].fields.iter().enumerate().filter(|(_, f)| f.is_number && f.varies)
        {
            for (_, verb, cost, windowed) in self.chosen(field.offers()).filter(|o| o.2 <= SIMPLE) {
                for &(rarity, filter) in filters.iter().filter(|(_, filter)| filter.0 != (head, i))
                {
                    let recipe = Recipe::new(place, Subject::Field((head, i)), verb);
                    let cost = base + field.cost() + cost + rarity + CONDITIONAL;
                    self.push_with_windows(
                        cost,
                        windowed + 1.0,
                        Recipe { filter: Some(filter), ..recipe },
                    );
                }
            }
        }
    }
}

impl Field {
    fn offers(&self) -> &'static [Offer] {
        match self.attribute {
            Attribute::Age(..) | Attribute::Column(_, ColumnType::Date) => TIMES,
            _ => NUMBERS,
        }
    }

    /// Earlier labels are the best guide to a label. A column that looked constant comes last.
    fn cost(&self) -> f64 {
        match self.attribute {
            _ if !self.varies => 8.0,
            Attribute::Label(..) => -3.0,
            _ => 0.0,
        }
    }

    fn level_cost(&self, level: usize) -> f64 {
        let rarity = (0.25 / self.levels[level].reach).max(1.0).log2();
        let may_be_a_measure = if self.is_number { 1.5 } else { 0.0 };
        self.cost() + (1.0 + level as f64 / 4.0).log2() + rarity + may_be_a_measure
    }
}
