//! `starspace test`. It prints in the original's layout, which scripts read.

use std::io::{self, Write};
use std::path::Path;

use propstar_core::{Context, write_whole};
use starspace_rs::text::{Candidates, Embeddings, Evaluation, Format, Input, Test};

use crate::flags::{Arguments, required};
use crate::{Result, note_skipped};

/// The candidates listed, unless `-K` is given.
pub const LISTED: usize = 5;

pub fn run(arguments: &Arguments) -> Result {
    let Arguments { options, context, .. } = arguments;
    let input = arguments.input(required(&options.test_file, "testFile")?);
    let mut test = Test::default();
    (test.exclude_left, test.seed) = (options.exclude_left, options.training.seed);
    if let Some(path) = &options.prediction_file {
        Arguments::check_output(path, &[&options.test_file, &options.model, &options.basedoc])?;
        test.rivals = options.count.unwrap_or(LISTED);
    }
    let model = arguments.load(required(&options.model, "model")?)?;
    let candidates = candidates(&model, options.basedoc.as_deref(), context)?;
    let evaluation = candidates.evaluate(&input, &test, context)?;
    note_skipped(evaluation.skipped, &input);
    if let Some(path) = &options.prediction_file {
        write_whole(path, |out| predictions(out, &evaluation, &candidates, test.rivals))
            .map_err(|cause| format!("{}: {cause}", path.display()))?;
    }
    let hits = [1, 10, 20, 50].map(|k| format!("hit@{k}: {:.6} ", evaluation.hits(k))).concat();
    let (rank, count) = (evaluation.mean_rank(), evaluation.outcomes.len());
    let figures = format!("{hits}mean ranks : {rank:.4} Total examples : {count}");
    Ok(writeln!(io::stdout(), "Evaluation Metrics : \n{figures}")?)
}

/// The lines of `basedoc`, or without it, the labels.
pub fn candidates<'a>(
    model: &'a Embeddings,
    basedoc: Option<&Path>,
    context: &Context,
) -> Result<Candidates<'a>> {
    match (basedoc, model.settings().format) {
        (Some(path), _) => Ok(model.documents(&Input::file(path), context)?),
        (None, Format::FastText) => Ok(model.labels()?),
        (None, Format::LabelDoc) => {
            Err("the labelDoc format needs -basedoc, a file of candidates".into())
        }
    }
}

fn predictions(
    out: &mut dyn Write,
    evaluation: &Evaluation,
    candidates: &Candidates<'_>,
    count: usize,
) -> io::Result<()> {
    for (number, outcome) in evaluation.outcomes.iter().enumerate() {
        let (left, right) = (&outcome.left, outcome.right.as_str());
        writeln!(out, "Example {number}:\nLHS:\n{left} \nRHS: \n{right} \nPredictions: ")?;
        let rivals =
            outcome.rivals.iter().map(|it| ("--", it.similarity, candidates.name(it.index)));
        let mut listed: Vec<_> = rivals.collect();
        listed.insert(listed.len().min(outcome.rank - 1), ("++", outcome.similarity, right));
        for (mark, similarity, name) in listed.iter().take(count) {
            writeln!(out, "({mark}) [{similarity}]\t{name} ")?;
        }
        writeln!(out)?;
    }
    Ok(())
}
