//! Features in Weka's ARFF format.

use std::io::{self, Write};

use relsql::Value;

use super::FeatureTable;
use super::csv::{key_cells, key_names, write_rows};

/// Text in single quotes, with Weka's backslash escapes.
fn quoted(text: &str) -> String {
    let mut out = String::from('\'');
    for letter in text.chars() {
        match letter {
            '\\' | '\'' | '"' | '%' => out.extend(['\\', letter]),
            '\n' | '\r' | '\t' => out.extend(letter.escape_default()),
            _ => out.push(letter),
        }
    }
    out + "'"
}

/// Rows are written whole, since not every reader takes the sparse form. For the same reason a
/// key that is a number is declared as one.
pub(super) fn write(table: &FeatureTable, out: &mut dyn Write) -> io::Result<()> {
    let (instances, target) = (&table.instances, table.target());
    writeln!(out, "@relation {}\n", quoted(instances.table().name()))?;
    for (part, name) in key_names(instances).into_iter().enumerate() {
        let numeric = instances.key_columns().get(part).is_none_or(|key| key.kind().is_number());
        writeln!(
            out,
            "@attribute {} {}",
            quoted(name),
            if numeric { "numeric" } else { "string" }
        )?;
    }
    for name in &table.names {
        writeln!(out, "@attribute {} numeric", quoted(name))?;
    }
    if let Some(target) = target {
        let listed = |classes: &Vec<String>| {
            classes.iter().map(|class| quoted(class)).collect::<Vec<_>>().join(",")
        };
        let kind = table
            .classes
            .as_ref()
            .map_or("numeric".into(), |classes| format!("{{{}}}", listed(classes)));
        writeln!(out, "@attribute {} {kind}", quoted(target.name()))?;
    }
    writeln!(out, "\n@data")?;
    let key = |cell: Value<'_>| match cell {
        Value::Null => "?".into(),
        Value::Integer(_) | Value::Number(_) => cell.to_string(),
        _ => quoted(&cell.to_string()),
    };
    write_rows(out, (instances.len(), table.names.len() + 1), |rows| {
        let mut text = Vec::new();
        for row in rows {
            write!(
                text,
                "{}",
                key_cells(instances, row).map(key).collect::<Vec<String>>().join(",")
            )?;
            for cell in table.cells(row) {
                text.push(b',');
                cell.push_to(&mut text, "?");
            }
            if let Some(target) = target {
                let row = instances.list()[row].row;
                let label = target.value(row).to_string();
                match &table.classes {
                    _ if target.is_null(row) => write!(text, ",?")?,
                    Some(classes) if classes.contains(&label) => {
                        write!(text, ",{}", quoted(&label))?
                    }
                    Some(_) => write!(text, ",?")?,
                    None => write!(text, ",{}", target.number(row))?,
                }
            }
            text.push(b'\n');
        }
        Ok(text)
    })
}
