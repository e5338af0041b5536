//! Drawing the pairs and the negatives of one part of a step.

use std::ops::Range;

use propstar_core::random::Generator;
use propstar_core::vectors::Bags;

use crate::examples::{Examples, Right, SideId};
use crate::{Loss, StarSpace};

const ABSENT: u32 = u32::MAX;

/// A negative, with the number of times that it was drawn.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Negative {
    pub bag: u32,
    pub draws: u32,
}

/// Which bags are compared. The left bags come first, then each distinct right side once.
#[derive(Debug, Default)]
pub(crate) struct Pairs {
    pub rights: Vec<Right>,
    /// The bag of each left bag's true right side.
    pub positives: Vec<u32>,
    /// The negatives of all batches, end to end, each batch's in the order first drawn.
    negatives: Vec<Negative>,
    /// Where each pair's negatives lie.
    batches: Vec<Range<usize>>,
    /// The sides that have a bag, and for every side, its bag and its last place in `negatives`.
    sides: Vec<SideId>,
    places: Vec<(u32, u32)>,
}

impl Pairs {
    pub fn new(sides: usize) -> Self {
        Self { places: vec![(ABSENT, ABSENT); sides], ..Self::default() }
    }

    pub fn draw(
        &mut self,
        parameters: &StarSpace,
        source: &impl Examples,
        examples: &[usize],
        random: &mut Generator,
        bags: &mut Bags,
    ) {
        self.sides.drain(..).for_each(|side| self.places[side as usize] = (ABSENT, ABSENT));
        self.positives.clear();
        self.negatives.clear();
        self.rights.clear();
        self.batches.clear();
        source.draw(examples, random, bags, &mut self.rights);
        for pair in 0..self.rights.len() {
            let bag = self.bag_of(self.rights[pair].side);
            self.positives.push(bag);
        }
        let (sides, second) = (self.places.len(), source.shape().second_family);
        if parameters.loss == Loss::Softmax && sides <= parameters.negatives.min(second as usize) {
            (0..sides as SideId).for_each(|side| self.add_negative(side, 0));
            self.batches.resize(self.rights.len(), 0..self.negatives.len());
        } else {
            while let Some(&Right { side, .. }) = self.rights.get(self.batches.len()) {
                let start = self.negatives.len();
                for _ in 0..parameters.negatives {
                    self.add_negative(source.negative(side, random), start);
                }
                let batch = self.rights[self.batches.len()..].iter().take(parameters.batch_size);
                let size = batch.take_while(|it| (it.side < second) == (side < second)).count();
                self.batches.extend(std::iter::repeat_n(start..self.negatives.len(), size));
            }
        }
        self.sides.iter().for_each(|&side| source.push_right(side, random, bags));
    }

    /// The negatives of a pair. They may include its own right side.
    #[inline(always)]
    pub fn negatives(&self, pair: usize) -> &[Negative] {
        &self.negatives[self.batches[pair].clone()]
    }

    #[inline(always)]
    fn bag_of(&mut self, side: SideId) -> u32 {
        let bag = &mut self.places[side as usize].0;
        if *bag == ABSENT {
            *bag = (self.rights.len() + self.sides.len()) as u32;
            self.sides.push(side);
        }
        *bag
    }

    /// Adds a draw to the batch whose negatives begin at `start`.
    #[inline(always)]
    fn add_negative(&mut self, side: SideId, start: usize) {
        let bag = self.bag_of(side);
        let place = &mut self.places[side as usize].1;
        if (start..self.negatives.len()).contains(&(*place as usize)) {
            self.negatives[*place as usize].draws += 1;
        } else {
            *place = self.negatives.len() as u32;
            self.negatives.push(Negative { bag, draws: 1 });
        }
    }
}

#[cfg(test)]
mod tests {
    use propstar_core::Sparse;
    use propstar_core::random::generator;
    use propstar_core::vectors::{Corpus, Table, Vocabulary};

    use super::*;
    use crate::examples::Labelled;
    use crate::optimiser::Optimiser;

    #[test]
    fn negatives_follow_the_frequency_of_the_labels() {
        let labels = vec![0, 0, 0, 0, 0, 0, 1, 1, 1, 3];
        let (x, rows) = (Sparse::zero((10, 1)), Vec::from_iter(0..10));
        let corpus = Corpus::new(&x, &Vocabulary::fit(&x, true).unwrap().0, 1.0, 1, 1);
        let source = Labelled { corpus: &corpus, items: 0, rows: &rows, labels, classes: 4 };
        let parameters = StarSpace { loss: Loss::Hinge, ..StarSpace::default() };
        let table = Table::new(4, 1, 1, |rows| Optimiser::new(&parameters, rows));
        let (mut pairs, mut counts) = (Pairs::new(4), [0.0; 4]);
        for round in 0..400 {
            let bags = &mut table.part(()).bags;
            pairs.draw(&parameters, &source, &rows, &mut generator(0, round), bags);
            assert_eq!(pairs.negatives(0), pairs.negatives(4), "a batch shares its negatives");
            for negative in [0, 5].into_iter().flat_map(|pair| pairs.negatives(pair)) {
                let side = pairs.sides[negative.bag as usize - rows.len()];
                counts[side as usize] += f64::from(negative.draws);
            }
        }
        let draws = 400.0 * 2.0 * 50.0;
        assert_eq!(counts.iter().sum::<f64>(), draws);
        for (count, share) in counts.into_iter().zip([0.6, 0.3, 0.0, 0.1f64]) {
            let deviation = (draws * share * (1.0 - share)).sqrt();
            assert!((count - draws * share).abs() <= 4.0 * deviation, "{counts:?}");
        }
    }
}
