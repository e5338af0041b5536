//! The commands that answer each line of their input.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, IsTerminal, Read, Write};
use std::path::Path;

use starspace_rs::text::{self, Embeddings};

use crate::flags::Arguments;
use crate::test::{LISTED, candidates};
use crate::{Result, note};

/// The most lines that are answered together.
const BATCH: usize = 4096;

pub fn neighbours(arguments: &Arguments) -> Result {
    let (count, model) = (count(arguments)?, model(arguments)?);
    let tokens = model.neighbours();
    answer(None, |lines, out| {
        for nearest in tokens.top(lines, count, &arguments.context)? {
            for token in nearest {
                writeln!(out, "{} {}", tokens.name(token.index), token.similarity)?;
            }
            writeln!(out)?;
        }
        Ok(())
    })
}

pub fn predict(arguments: &Arguments) -> Result {
    let (count, model) = (count(arguments)?, model(arguments)?);
    let basedoc = arguments.plain.get(2).map(Path::new).or(arguments.options.basedoc.as_deref());
    let candidates = candidates(&model, basedoc, &arguments.context)?;
    answer(None, |lines, out| {
        for best in candidates.top(lines, count, &arguments.context)? {
            for (place, it) in best.iter().enumerate() {
                writeln!(out, "{place}[{}]: {} ", it.similarity, candidates.name(it.index))?;
            }
            writeln!(out)?;
        }
        Ok(())
    })
}

pub fn embed(arguments: &Arguments) -> Result {
    let model = model(arguments)?;
    answer(arguments.plain.get(1), |lines, out| {
        for (line, vector) in lines.iter().zip(model.embed(lines, &arguments.context)?.outer_iter())
        {
            writeln!(out, "{line}")?;
            vector.iter().try_for_each(|value| write!(out, "{value} "))?;
            writeln!(out)?;
        }
        Ok(())
    })
}

pub fn ngrams(arguments: &Arguments) -> Result {
    let model = model(arguments)?;
    if !model.has_ngrams() {
        return Err(
            "the model has no n-grams; train with -ngrams, and do not use the .tsv file".into()
        );
    }
    let (longest, zeros) = (model.settings().ngrams, vec![0.0; model.dimension()]);
    answer(None, |lines, out| {
        for (line, phrase) in (1..).zip(lines) {
            if phrase.split_ascii_whitespace().count() > longest {
                let cause = format!("the model's n-grams have at most {longest} words");
                return Err(text::Error::Line { file: String::new(), line, cause }.into());
            }
            write!(out, "{phrase}")?;
            model
                .vector(phrase)
                .unwrap_or(&zeros)
                .iter()
                .try_for_each(|it| write!(out, "\t{it}"))?;
            writeln!(out)?;
        }
        Ok(())
    })
}

fn model(arguments: &Arguments) -> Result<Embeddings> {
    let path = arguments.plain.first().map(Path::new).or(arguments.options.model.as_deref());
    arguments.load(path.ok_or("give the model's file after the command")?)
}

fn count(arguments: &Arguments) -> Result<usize> {
    let Some(word) = arguments.plain.get(1) else {
        return Ok(arguments.options.count.unwrap_or(LISTED));
    };
    Ok(word.parse().map_err(|_| format!("K must be a whole number, not `{word}`"))?)
}

/// Has `reply` answer the lines of a file or of standard input. The lines that have already
/// arrived go together, so a file is batched and a program on a pipe never waits for an answer.
fn answer(
    path: Option<&String>,
    mut reply: impl FnMut(&[String], &mut dyn Write) -> Result,
) -> Result {
    let file = path.map_or("standard input", String::as_str);
    let source: Box<dyn Read> = match path {
        Some(path) => Box::new(File::open(path).map_err(|cause| format!("{path}: {cause}"))?),
        None => Box::new(io::stdin()),
    };
    if path.is_none() && io::stdin().is_terminal() {
        note("Type one text a line; end with Ctrl-D.");
    }
    let mut input = BufReader::with_capacity(1 << 20, source);
    let (mut out, mut lines, mut done) = (BufWriter::new(io::stdout().lock()), Vec::new(), 0);
    let at = |line: usize, cause: &dyn std::fmt::Display| format!("{file}, line {line}: {cause}");
    while let Some(line) = (&mut input).lines().next() {
        let line = line.map_err(|cause| at(done + lines.len() + 1, &cause))?;
        lines.push(line.trim_start_matches('\u{feff}').to_owned());
        if lines.len() == BATCH || input.buffer().is_empty() {
            reply(&lines, &mut out).map_err(|error| match error.downcast_ref() {
                Some(text::Error::Line { line, cause, .. }) => at(done + line, cause).into(),
                _ => error,
            })?;
            out.flush()?;
            done += lines.drain(..).count();
        }
    }
    Ok(())
}
