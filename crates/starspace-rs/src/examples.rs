//! What the trainer learns from: pairs of a left bag and a right side that belong together.

use propstar_core::random::Generator;
use propstar_core::vectors::{Bags, Corpus, Entry};
use rand::RngExt;

/// Names one right side: a label, or a whole bag. Sides with the same id are the same, so one is
/// never the other's negative.
pub(crate) type SideId = u32;

/// The sizes that the trainer plans by.
pub(crate) struct Shape {
    pub examples: usize,
    /// The rows of the table. The two sides share embeddings where their entries share rows.
    pub rows: usize,
    /// The first row that a right side can hold. Earlier rows start at zero, the rest at random.
    pub first_right_row: usize,
    /// One more than the largest [`SideId`].
    pub sides: usize,
    /// The shards that the bags are divided among.
    pub shards: usize,
    /// The first side of a second family. A side's negatives come from its own family.
    pub second_family: SideId,
    /// Whether the hinge loss damps the right sides' steps as the original StarSpace does.
    pub damped: bool,
}

/// The right side of a pair, and how much the pair's loss counts.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Right {
    pub side: SideId,
    pub weight: f32,
}

/// A source of pairs. Each visit may draw a different pair from the same example.
pub(crate) trait Examples: Sync {
    fn shape(&self) -> Shape;

    /// Appends the left bag of each pair that these examples give, and its right side.
    fn draw(
        &self,
        examples: &[usize],
        random: &mut Generator,
        bags: &mut Bags,
        rights: &mut Vec<Right>,
    );

    /// Draws a right side to serve as a negative of `side`.
    fn negative(&self, side: SideId, random: &mut Generator) -> SideId;

    /// Appends the bag of a right side.
    fn push_right(&self, side: SideId, random: &mut Generator, bags: &mut Bags);
}

/// Some rows of a matrix, each with one label. The labels' embeddings follow the items'.
pub(crate) struct Labelled<'a> {
    pub corpus: &'a Corpus,
    pub items: usize,
    pub rows: &'a [usize],
    /// The label of each of `rows`.
    pub labels: Vec<SideId>,
    pub classes: usize,
}

impl Examples for Labelled<'_> {
    fn shape(&self) -> Shape {
        Shape {
            examples: self.rows.len(),
            rows: self.items + self.classes,
            first_right_row: self.items,
            sides: self.classes,
            shards: self.corpus.shards(),
            second_family: SideId::MAX,
            damped: false,
        }
    }

    fn draw(
        &self,
        examples: &[usize],
        _: &mut Generator,
        bags: &mut Bags,
        rights: &mut Vec<Right>,
    ) {
        let rows: Vec<usize> = examples.iter().map(|&example| self.rows[example]).collect();
        self.corpus.deal(&rows, bags);
        rights.extend(
            examples.iter().map(|&example| Right { side: self.labels[example], weight: 1.0 }),
        );
    }

    #[inline]
    fn negative(&self, _: SideId, random: &mut Generator) -> SideId {
        self.labels[random.random_range(0..self.labels.len())]
    }

    #[inline]
    fn push_right(&self, side: SideId, _: &mut Generator, bags: &mut Bags) {
        let row = self.items as u32 + side;
        bags.push([Entry { row, weight: 1.0 }].into_iter());
    }
}
