//! Features as shared blocks over one tree of variables.

use propstar_features::{Feature, Summary, Term, Test, Variable};
use serde::{Deserialize, Serialize};

pub(crate) const MAX_LITERALS: usize = 16;

/// The tree of paths from the instance, numbered as a [`Feature`]'s variables are.
///
/// A *site* is the instance or the end of a to-many step. A lookup has one row for each row of
/// the site that it hangs from, and belongs to that site.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tree {
    pub table: String,
    pub variables: Vec<Variable>,
}

impl Tree {
    /// The number of variables, the instance included.
    pub fn len(&self) -> usize {
        self.variables.len() + 1
    }

    /// How a variable is reached; nothing for the instance.
    pub fn arrival(&self, variable: usize) -> Option<&Variable> {
        self.variables.get(variable.checked_sub(1)?)
    }

    pub fn table_of(&self, variable: usize) -> &str {
        self.arrival(variable).map_or(&self.table, |arrival| arrival.step.to())
    }

    /// The variable, then those that it descends from, up to the instance.
    fn lineage(&self, variable: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(variable), |&v| self.arrival(v).map(|arrival| arrival.from))
    }

    fn is_site(&self, variable: usize) -> bool {
        self.arrival(variable).is_none_or(|arrival| !arrival.step.is_lookup())
    }

    pub fn sites(&self) -> impl Iterator<Item = usize> {
        (0..self.len()).filter(|&variable| self.is_site(variable))
    }

    /// The site of a variable, then the sites above it.
    pub fn sites_from(&self, variable: usize) -> impl Iterator<Item = usize> {
        self.lineage(variable).filter(|&variable| self.is_site(variable))
    }

    pub fn site_of(&self, variable: usize) -> usize {
        self.sites_from(variable).next().unwrap_or(0)
    }

    /// The site that a variable's step starts from.
    pub fn site_before(&self, variable: usize) -> usize {
        self.site_of(self.arrival(variable).map_or(0, |arrival| arrival.from))
    }

    /// The lookups between a variable and its site.
    pub fn distance(&self, variable: usize) -> usize {
        self.lineage(variable).take_while(|&variable| !self.is_site(variable)).count()
    }

    /// The site whose rows a block holds for.
    pub fn site_of_block(&self, block: &Block) -> usize {
        match block {
            Block::Test(test) => {
                test.terms().iter().map(|term| self.site_of(term.variable)).max().unwrap_or(0)
            }
            Block::Exists(variable, _) => self.site_before(*variable),
        }
    }
}

/// A condition on the rows of one site.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Block {
    /// A test of the site's variables, which a comparison may set against those of sites above.
    Test(Box<Test>),
    /// The variable has a row for which all these earlier blocks hold.
    Exists(usize, Vec<usize>),
}

impl Block {
    pub fn parts(&self) -> &[usize] {
        match self {
            Self::Test(_) => &[],
            Self::Exists(_, parts) => parts,
        }
    }

    fn variables(&self) -> Vec<usize> {
        match self {
            Self::Test(test) => test.terms().iter().map(|term| term.variable).collect(),
            Self::Exists(variable, _) => vec![*variable],
        }
    }
}

/// A block of the instance's own site, or its negation.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Output {
    pub block: usize,
    pub negated: bool,
}

/// What a model computes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Program {
    pub tree: Tree,
    pub blocks: Vec<Block>,
    pub outputs: Vec<Output>,
}

fn renumbered(test: &Test, mut number: impl FnMut(usize) -> usize) -> Test {
    let mut term = |term: &Term| Term::new(number(term.variable), term.attribute.clone());
    match test {
        Test::Value(subject, condition) => Test::Value(term(subject), condition.clone()),
        Test::Recent(subject, span) => Test::Recent(term(subject), *span),
        Test::Compare(left, comparison, right) => {
            Test::Compare(term(left), *comparison, term(right))
        }
    }
}

/// The position that each entry has once the unused ones are gone.
fn positions(used: &[bool]) -> Vec<usize> {
    let next =
        |count: &mut usize, &used| Some(std::mem::replace(count, *count + usize::from(used)));
    used.iter().scan(0, next).collect()
}

impl Program {
    /// Only these outputs, with only the blocks and variables that they use.
    pub fn select(&self, outputs: impl IntoIterator<Item = Output>) -> Self {
        let mut outputs: Vec<Output> = outputs.into_iter().collect();
        let mut used = vec![false; self.blocks.len()];
        let mut visited = vec![false; self.tree.len()];
        visited[0] = true;
        outputs.iter().for_each(|output| used[output.block] = true);
        for (i, block) in self.blocks.iter().enumerate().rev() {
            if used[i] {
                block.parts().iter().for_each(|&part| used[part] = true);
                let lineages = block.variables().into_iter().flat_map(|v| self.tree.lineage(v));
                lineages.for_each(|variable| visited[variable] = true);
            }
        }
        let (block_at, variable_at) = (positions(&used), positions(&visited));
        outputs.iter_mut().for_each(|output| output.block = block_at[output.block]);
        let variables = self.tree.variables.iter().zip(&visited[1..]).filter(|kept| *kept.1);
        let variables = variables
            .map(|(old, _)| Variable { from: variable_at[old.from], step: old.step.clone() });
        let blocks = self.blocks.iter().zip(&used).filter(|kept| *kept.1);
        let blocks = blocks.map(|(block, _)| match block {
            Block::Test(test) => Block::Test(renumbered(test, |v| variable_at[v]).into()),
            Block::Exists(v, parts) => {
                Block::Exists(variable_at[*v], parts.iter().map(|&part| block_at[part]).collect())
            }
        });
        let tree = Tree { table: self.tree.table.clone(), variables: variables.collect() };
        Self { tree, blocks: blocks.collect(), outputs }
    }

    pub fn describe(&self, output: Output) -> Feature {
        let summary = if output.negated { Summary::Absent } else { Summary::Exists };
        let mut feature = Feature::along(&self.tree.table, &Default::default(), summary);
        self.write(output.block, &[(0, 0)], &mut feature);
        feature
    }

    /// Adds a block to `feature`, in which `open` gives the variable of each enclosing site.
    fn write(&self, block: usize, open: &[(usize, usize)], feature: &mut Feature) {
        match &self.blocks[block] {
            Block::Test(test) => {
                let test = renumbered(test, |variable| self.place(variable, open, feature));
                feature.tests.push(test);
            }
            Block::Exists(variable, parts) => {
                let mut open = open.to_vec();
                match self.tree.arrival(*variable).filter(|arrival| !arrival.step.is_lookup()) {
                    Some(Variable { from, step }) => {
                        let from = self.place(*from, &open, feature);
                        feature.variables.push(Variable { from, step: step.clone() });
                        open.push((*variable, feature.variables.len()));
                    }
                    None => drop(self.place(*variable, &open, feature)),
                }
                parts.iter().for_each(|&part| self.write(part, &open, feature));
            }
        }
    }

    /// The feature's variable for one of the tree's, with the lookups that lead to it.
    fn place(&self, variable: usize, open: &[(usize, usize)], feature: &mut Feature) -> usize {
        match (open.iter().find(|site| site.0 == variable), self.tree.arrival(variable)) {
            (None, Some(Variable { from, step })) => {
                let from = self.place(*from, open, feature);
                feature.extend(from, std::slice::from_ref(step))
            }
            (site, _) => site.map_or(0, |site| site.1),
        }
    }

    /// Whether everything refers to something that it can use, and no feature is oversized.
    pub fn is_well_formed(&self) -> bool {
        let tree = &self.tree;
        let joined = |(i, v): (usize, &Variable)| {
            v.from <= i
                && v.step.from() == tree.table_of(v.from)
                && tree.lineage(v.from).nth(MAX_LITERALS).is_none()
        };
        if !tree.variables.iter().enumerate().all(joined) {
            return false;
        }
        // The site and the size of each block so far.
        let mut known: Vec<(usize, usize)> = Vec::new();
        for block in &self.blocks {
            let variables = block.variables();
            if variables.iter().any(|&variable| variable >= tree.len()) {
                return false;
            }
            let site = tree.site_of_block(block);
            let is_in_view = |&v: &usize| tree.sites_from(site).any(|s| s == tree.site_of(v));
            let sound = match block {
                Block::Test(test) => {
                    !matches!(**test, Test::Recent(..)) && variables.iter().all(is_in_view)
                }
                Block::Exists(variable, parts) => {
                    parts.iter().all(|&part| known.get(part).is_some_and(|p| p.0 == *variable))
                }
            };
            let parts = block.parts().iter().filter_map(|&part| known.get(part));
            let size = 1 + parts.map(|part| part.1).sum::<usize>();
            if !sound || size > MAX_LITERALS + 1 {
                return false;
            }
            known.push((site, size));
        }
        self.outputs.iter().all(|output| known.get(output.block).is_some_and(|block| block.0 == 0))
    }
}
