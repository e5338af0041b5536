//! The files that features and predictions are written to.

use propstar::prelude::*;
use propstar::relsql::Column;
use propstar::{FeatureTable, Features, Format, PredictionTable, SchemaReport};

use crate::{database, fit};

fn db() -> Database {
    let columns = vec![
        Column::categories("id", ["=1+1", "-5", "a,\"b\"", "@x"]),
        Column::numbers("x", [Some(-1.5), None, Some(0.0), Some(2.0)]),
        Column::categories("y", [Some("+yes"), Some("it's"), Some("+yes"), None]),
    ];
    database([("t", columns)], &[])
}

fn written(format: Format) -> String {
    let data = Task::predict("t.y").bind(&db()).unwrap();
    let features = Features::named("aggregates").unwrap().set("features", "t.x").unwrap();
    let mut bytes = Vec::new();
    FeatureTable::fit(&features, &data, &Context::default())
        .unwrap()
        .write(&mut bytes, format)
        .unwrap();
    String::from_utf8(bytes).unwrap()
}

#[test]
fn csv_keeps_text_from_becoming_a_formula_and_leaves_numbers_alone() {
    assert_eq!(
        written(Format::Csv { raw: false }),
        "id,t.x\n'=1+1,-1.5\n-5,\n\"a,\"\"b\"\"\",0\n'@x,2\n"
    );
    assert!(written(Format::Csv { raw: true }).contains("\n=1+1,"));

    let model = fit("propstar", &Task::predict("t.y").bind(&db()).unwrap());
    let instances = model.instances(&db(), &Selection::default()).unwrap();
    let mut bytes = Vec::new();
    PredictionTable::new(&model, instances, &Context::default())
        .unwrap()
        .write_csv(&mut bytes, false)
        .unwrap();
    assert!(
        String::from_utf8(bytes)
            .unwrap()
            .starts_with("id,prediction,probability_+yes,probability_it's\n'=1+1,'+yes,0.")
    );
}

#[test]
fn libsvm_and_arff_mark_what_is_missing() {
    assert_eq!(written(Format::Libsvm), "0 1:-1.5\n1 1:nan\n0\nnan 1:2\n");
    let arff = written(Format::Arff);
    assert!(
        arff.contains("@attribute 't.x' numeric\n@attribute 'y' {'+yes','it\\'s'}\n"),
        "{arff}"
    );
    assert!(
        arff.ends_with(
            "@data\n'=1+1',-1.5,'+yes'\n'-5',?,'it\\'s'\n'a,\\\"b\\\"',0,'+yes'\n'@x',2,?\n"
        ),
        "{arff}"
    );
}

#[test]
fn names_stay_text_in_the_key_graph() {
    let db = database([("a\"];<b>&", vec![Column::integers("c\\", [1])])], &[]);
    assert!(
        SchemaReport::new(&db)
            .to_dot()
            .contains(r#"t0 [label="a\"];<b>&amp; (1 rows)\n\nc\\: integer\l"];"#)
    );
}
