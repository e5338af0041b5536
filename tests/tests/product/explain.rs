//! Explanations and embeddings.

use propstar::prelude::*;
use propstar::relsql::Column;
use propstar::{Dataset, Explain, Explanations, Instances, Learner};

use crate::{database, failure, fit, noise, trains};

fn explained(
    model: &Model,
    data: &Dataset<Instances>,
    change: impl Fn(&mut Explain),
) -> Explanations {
    let mut explain = Explain::default();
    change(&mut explain);
    explain.run(model, &data.instances, &data.instances, &Context::default()).unwrap()
}

fn with_learner(name: &str, learner: &str) -> Method {
    Method::named(name).unwrap().with_learner(Learner::named(learner).unwrap()).unwrap()
}

#[test]
fn base_and_contributions_add_up_to_the_output_of_every_model() {
    let db = propstar_examples::trains(30, 1).unwrap();
    let mut methods: Vec<Method> =
        Method::NAMES.iter().map(|n| Method::named(n).unwrap()).collect();
    methods.extend(Learner::NAMES.iter().map(|learner| with_learner("relaggs", learner)));
    methods.push(Method::named("propstar").unwrap().set("similarity", "cosine").unwrap());
    for target in ["trains.direction", "cars.load", "cars.weight"] {
        let data = Task::predict(target).bind(&db).unwrap();
        for method in &methods {
            let model = match method.fit(&data.instances, &data.targets) {
                Err(error) if error.to_string().contains("only classifies") => continue,
                model => model.unwrap(),
            };
            let predicted = model.predict(&data.instances).unwrap();
            let found = explained(&model, &data, |e| {
                (e.top, e.sample, e.evidence) = (usize::MAX, Some(2), 0)
            });
            assert_eq!(found.predictions.len(), 2);
            for one in found.predictions {
                let row = predicted.outputs().row(one.key.parse::<usize>().unwrap() - 1).to_vec();
                let output = row.into_iter().reduce(f64::max).unwrap();
                let sum = one.base + one.contributions.iter().map(|part| part.value).sum::<f64>();
                assert!((sum - output).abs() < 1e-4 && one.output == output, "{model}\n{one}");
                for groups in [&one.columns, &one.tables] {
                    let grouped: f64 = groups.iter().map(|group| group.value).sum();
                    assert!((one.base + grouped - sum).abs() < 1e-9, "{one}");
                }
            }
        }
    }
}

#[test]
fn the_planted_cause_ranks_first_and_the_evidence_is_the_planted_rows() {
    let (db, data) = trains(200);
    let cell = |column: &str, row| db.column(column).unwrap().1.value(row).to_string();
    let planted = |train: &str| -> Vec<String> {
        let rows = 0..db.table("cars").unwrap().rows() as u32;
        let facts = |row| ["cars.train_id", "cars.length", "cars.roof"].map(|name| cell(name, row));
        rows.filter(|&row| facts(row) == [train, "short", "closed"])
            .map(|row| cell("cars.id", row))
            .collect()
    };
    for name in ["propstar", "propdrm", "sinus", "auto"] {
        let found = explained(&fit(name, &data), &data, |e| e.sample = Some(30));
        let cause = &found.overall.features[0].name;
        assert!(cause.contains("'short'") && cause.contains("'closed'"), "{name}: {cause}");
        let mut columns = [0, 1].map(|rank| found.overall.columns[rank].name.as_str());
        columns.sort_unstable();
        assert_eq!(
            (columns, &*found.overall.tables[0].name),
            (["cars.length", "cars.roof"], "cars")
        );
        for one in &found.predictions {
            let part = one.contributions.iter().find(|part| part.feature == *cause).unwrap();
            let keys: Vec<_> = part.evidence.iter().flat_map(|rows| rows.keys.clone()).collect();
            assert_eq!(keys, planted(&one.key), "{name}\n{one}");
        }
    }
}

#[test]
fn a_nested_maximum_leads_to_the_one_order_and_its_items() {
    // Customer c has orders 3c to 3c + 2, and order o has items 2o and 2o + 1.
    let price = |item: i64| noise(1, item, 100_000) as f64;
    let total = |order: i64| price(2 * order) + price(2 * order + 1);
    let largest = |c: i64| (3 * c..3 * c + 3).max_by_key(|&order| total(order) as i64).unwrap();
    let ids = |count: i64| Column::integers("id", 0..count);
    let db = database(
        [
            ("customers", vec![ids(60), Column::numbers("y", (0..60).map(|c| total(largest(c))))]),
            ("orders", vec![ids(180), Column::integers("customer", (0..180).map(|o| o / 3))]),
            (
                "items",
                vec![
                    ids(360),
                    Column::integers("order", (0..360).map(|item| item / 2)),
                    Column::numbers("price", (0..360).map(price)),
                ],
            ),
        ],
        &["orders.customer -> customers.id", "items.order -> orders.id"],
    );
    let data = Task::predict("customers.y").bind(&db).unwrap();
    let model = with_learner("relaggs", "tree").fit(&data.instances, &data.targets).unwrap();
    let found = explained(&model, &data, |_| ());
    assert_eq!(found.overall.features[0].name, "max(orders.sum(items.price))");
    for (customer, one) in (0..).zip(&found.predictions) {
        let part = one.contributions.iter().find(|p| p.feature == found.overall.features[0].name);
        let rows: Vec<String> = part.unwrap().evidence.iter().map(ToString::to_string).collect();
        let order = largest(customer);
        assert_eq!(
            rows,
            [format!("orders id {order}"), format!("items id {}, {}", 2 * order, 2 * order + 1)]
        );
    }
}

#[test]
fn the_networks_walks_and_the_linear_form_agree_with_kernel_shap() {
    let (db, _) = trains(40);
    let data = Task::predict("cars.weight").bind(&db).unwrap();
    let few = data.instances.select_rows(&[5, 6, 7, 8]);
    for learner in ["drm", "linear"] {
        let model = with_learner("propdrm", learner).fit(&data.instances, &data.targets).unwrap();
        let [fast, slow] = [false, true].map(|kernel| {
            let mut explain = Explain::default();
            (explain.kernel, explain.top) = (kernel, usize::MAX);
            let one = data.instances.select_rows(&[0]);
            explain.run(&model, &one, &few, &Context::default()).unwrap().predictions.remove(0)
        });
        let size = slow.contributions[0].value.abs();
        for part in &slow.contributions[..10] {
            let other = fast.contributions.iter().find(|other| other.feature == part.feature);
            assert!((other.unwrap().value - part.value).abs() < 0.05 * size, "{fast}\n{slow}");
        }
    }
}

#[test]
fn a_row_is_explained_alike_alone_and_the_two_classes_mirror_each_other() {
    let (_, data) = trains(60);
    let model = fit("propdrm", &data);
    let (one, context) =
        (data.instances.select_rows(&[7]), Context::default().with_threads(1).unwrap());
    let mut explain = Explain::default();
    let mut run = |class: Option<&str>| {
        explain.class = class.map(Into::into);
        explain
            .run(&model, &one, &data.instances, &context)
            .map(|mut all| all.predictions.remove(0))
    };
    assert_eq!(run(None).unwrap(), explained(&model, &data, |_| ()).predictions[7]);
    let [east, west] = ["east", "west"].map(|class| run(Some(class)).unwrap());
    assert!((east.contributions[0].value + west.contributions[0].value).abs() < 1e-9);
    assert!(failure(run(Some("eest"))).contains("did you mean `east`?"));
}

#[test]
fn the_cause_lies_nearest_its_label_and_an_instance_among_its_class() {
    let (_, data) = trains(200);
    let model = fit("propstar", &data);
    let embeddings = model.embeddings().unwrap();
    let (items, labels) = (embeddings.items().unwrap(), embeddings.labels().unwrap());
    let near = items.nearest(&labels, "east", 5).unwrap();
    assert!(
        near.iter().any(|(name, _)| *name == "cars.length = 'short' and cars.roof = 'closed'"),
        "{near:?}"
    );
    let instances = embeddings.instances(&data.instances, &Context::default()).unwrap();
    let class =
        |key: &str| data.targets.classes().unwrap().ids()[key.parse::<usize>().unwrap() - 1];
    let near = instances.nearest(&instances, "1", 5).unwrap();
    assert!(near.len() == 5 && near.iter().all(|&(key, _)| key != "1" && class(key) == class("1")));
    assert!(failure(fit("sinus", &data).embeddings()).contains("has no embeddings"));
}
