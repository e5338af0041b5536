//! Training on text, and ranking.

use std::ops::ControlFlow;

use propstar_core::Context;
use propstar_core::random::generator;
use rand::RngExt;
use serde_json::{Value, json};
use starspace_rs::text::{Embeddings, Evaluation, Input, Test, Training};

/// Lines of one of 8 topics each. In `pattern`, `w` is one of the topic's 6 words, `L` one of its
/// 6 labels and `T` the label of the topic itself.
pub fn lines(pattern: &str, count: usize, seed: u64) -> String {
    let (mut random, mut text) = (generator(seed, 0), String::new());
    for topic in (0..8).cycle().take(count) {
        for mark in pattern.chars().chain(['\n']) {
            text += &match mark {
                'w' => format!("w{topic}_{}", random.random_range(0..6)),
                'L' => format!("__label__{topic}_{}", random.random_range(0..6)),
                'T' => format!("__label__{topic}"),
                other => other.into(),
            };
        }
    }
    text
}

/// The defaults at dimension 12, with some changes.
pub fn training(mut changes: Value) -> Training {
    changes["dimension"] = json!(12);
    serde_json::from_value(changes).unwrap()
}

pub fn train(changes: Value, text: &str) -> Embeddings {
    training(changes).train(&Input::text(text), &Context::default()).unwrap().model
}

fn evaluate(model: &Embeddings, text: &str, test: &Test) -> Evaluation {
    model.labels().unwrap().evaluate(&Input::text(text), test, &Context::default()).unwrap()
}

/// Whether the three tokens nearest to each token are of its own topic.
fn topics_cluster(model: &Embeddings, prefix: &str) -> bool {
    let tokens: Vec<&str> = model.tokens().filter(|token| token.starts_with(prefix)).collect();
    let all = model.neighbours();
    let nearest = all.top(&tokens, 3, &Context::default()).unwrap();
    let topic = |token: &str| token.chars().find(char::is_ascii_digit);
    let agrees = |(token, nearest): (&&str, Vec<starspace_rs::Match>)| {
        nearest.iter().all(|it| topic(all.name(it.index)) == topic(token))
    };
    tokens.len() == 48 && tokens.iter().zip(nearest).all(agrees)
}

#[test]
fn every_mode_of_items_learns_with_one_table_or_two() {
    for mode in ["classify", "rest_to_one", "one_to_rest", "one_to_one", "first_to_second"] {
        for (shared, loss) in [(true, "hinge"), (false, "hinge"), (true, "softmax")] {
            let pattern = if mode == "classify" { "w w L L" } else { "L L L" };
            let changes = json!({"settings": {"mode": mode}, "shared": shared, "loss": loss});
            let model = train(changes, &lines(pattern, 800, 0));
            let hits = evaluate(&model, &lines(pattern, 200, 1), &Test::default()).hits(7);
            assert!(hits > 0.95, "{mode}, {shared}, {loss}: {hits}");
            assert_eq!(model.has_two_tables(), !shared && mode != "classify");
        }
    }
}

#[test]
fn words_learn_from_their_neighbours_alone_or_beside_labels() {
    let words = lines("w w w w w w w", 800, 0);
    for format in ["fast_text", "label_doc"] {
        let model = train(json!({"settings": {"mode": "words", "format": format}}), &words);
        assert!(topics_cluster(&model, "w"), "{format}");
    }
    let text = words + "x __label__x\ny __label__y\n";
    assert!(topics_cluster(&train(json!({"train_words": true}), &text), "w"));
    assert!(!topics_cluster(&train(json!({"train_words": true, "word_weight": 0}), &text), "w"));
    assert!(!topics_cluster(&train(json!({}), &text), "w"));
}

#[test]
fn documents_are_ranked_among_base_documents_and_never_against_themselves() {
    let context = Context::default();
    for mode in ["classify", "one_to_one"] {
        let settings = json!({"format": "label_doc", "mode": mode});
        let changes = json!({"settings": settings, "left_dropout": 0.3, "right_dropout": 0.3});
        let model = train(changes, &lines("w w\tw w\tw", 800, 0));
        let base = Input::text((0..8).map(|t| format!("w{t}_0 w{t}_1\n\n")).collect::<String>());
        let base = model.documents(&base, &context).unwrap();
        assert_eq!((base.count(), base.name(3)), (8, "w3_0 w3_1"));
        assert_eq!(base.top(&["w5_4"], 1, &context).unwrap()[0][0].index, 5);
        let test = Input::text("w2_0 w2_1\tw2_1 w2_0\n");
        assert_eq!(base.evaluate(&test, &Test::default(), &context).unwrap().hits(1), 1.0);
    }
}

#[test]
fn ngrams_tell_the_order_of_words() {
    let text = "a b __label__ab\nb a __label__ba\n".repeat(100);
    let hits = |model: &Embeddings| evaluate(model, &text, &Test::default()).hits(1);
    let model = train(json!({"settings": {"ngrams": 2}}), &text);
    assert_eq!((hits(&model), hits(&train(json!({}), &text))), (1.0, 0.5));
    assert!(model.vector("a b").is_some() && model.vector("a a").is_none());
    assert_eq!(model.tokens().count(), 4);
}

#[test]
fn weights_of_tokens_and_examples_decide() {
    let best = |model: &Embeddings, text: &str| {
        let labels = model.labels().unwrap();
        labels.name(labels.top(&[text], 1, &Context::default()).unwrap()[0][0].index).to_owned()
    };
    let model = train(json!({"settings": {"weighted": true}}), &lines("w:2 w T", 400, 0));
    assert_eq!(best(&model, "w1_0:9 w2_0:0.1"), "__label__1");
    assert_eq!(best(&model, "w1_0:0.1 w2_0:9"), "__label__2");
    for (heavy, light) in [("x", "y"), ("y", "x")] {
        let text =
            format!("__weight__:9 a __label__{heavy}\na __label__{light}\na __label__{light}\n");
        let model = train(json!({"loss": "softmax"}), &text.repeat(50));
        assert_eq!(best(&model, "a"), format!("__label__{heavy}"));
    }
}

#[test]
fn dropout_and_the_seed_change_the_model_and_threads_do_not() {
    let text = lines("w w L L L", 100, 0);
    let changed = [
        json!({}),
        json!({"left_dropout": 0.5}),
        json!({"right_dropout": 0.5}),
        json!({"seed": 1}),
    ];
    let [plain, others @ ..] = changed.map(|mut changes| {
        changes["settings"] = json!({"mode": "one_to_rest"});
        train(changes, &text)
    });
    assert!(others.iter().all(|other| *other != plain));
    // Large enough for several blocks of text, shards and parts.
    let input = Input::text(lines("w w w T", 50_000, 0));
    for changes in
        [json!({"epochs": 1}), json!({"epochs": 1, "train_words": true, "left_dropout": 0.1})]
    {
        let [one, five] = [1, 5].map(|threads| {
            let context = Context::default().with_threads(threads).unwrap();
            training(changes.clone()).train(&input, &context).unwrap().model
        });
        assert!(one == five);
        assert!(evaluate(&one, &lines("w w T", 100, 1), &Test::default()).hits(1) > 0.95);
    }
}

#[test]
fn validation_stops_training_and_keeps_the_best_epoch() {
    let input = Input::text("a __label__a\nb __label__b\n".repeat(50));
    let contrary = Input::text("a __label__b\nb __label__a\n");
    let settings = json!({"similarity": "dot"});
    let training =
        training(json!({"epochs": 50, "patience": 2, "loss": "softmax", "settings": settings}));
    let mut seen = Vec::new();
    let session = training.on(&input).validate(&contrary).watch(|epoch| {
        seen.push((epoch.loss, epoch.validation_loss.unwrap(), epoch.model()?));
        Ok(ControlFlow::Continue(()))
    });
    let trained = session.run(&Context::default()).unwrap();
    assert_eq!((trained.epochs, trained.kept_epoch), (4, 1));
    assert!(seen.is_sorted_by(|a, b| a.0 > b.0 && a.1 < b.1));
    assert_eq!(trained.model, seen[0].2);
}

#[test]
fn training_starts_from_an_earlier_model_and_adds_tokens() {
    let earlier = train(json!({}), &lines("w w T", 400, 0));
    let input = Input::text("new __label__new\n".repeat(20) + &lines("x T", 80, 0));
    let (training, context) = (Training::default(), Context::default());
    let model = training.on(&input).start_from(&earlier).run(&context).unwrap().model;
    assert_eq!((model.dimension(), model.vector("w3_3")), (12, earlier.vector("w3_3")));
    assert_eq!(evaluate(&model, "new __label__new", &Test::default()).hits(1), 1.0);
}

#[test]
fn batched_ranking_equals_a_plain_sort() {
    // More labels and queries than one tile holds.
    let text: String =
        (0..1300).map(|i| format!("w{} w{} __label__{i}\n", i % 37, i % 41)).collect();
    let (context, mut test) = (Context::default(), Test::default());
    test.rivals = 3;
    for similarity in ["cosine", "dot"] {
        let model = train(json!({"epochs": 1, "settings": {"similarity": similarity}}), &text);
        let pooled = |text: &str| {
            let rows = text.split(' ').map(|token| ndarray::aview1(model.vector(token).unwrap()));
            let sum =
                rows.fold(ndarray::Array1::<f64>::zeros(12), |sum, row| sum + row.mapv(f64::from));
            let square =
                if similarity == "dot" { text.split(' ').count() as f64 } else { sum.dot(&sum) };
            sum / square.sqrt()
        };
        let labels = model.labels().unwrap();
        let vectors: Vec<_> = (0..1300).map(|label| pooled(labels.name(label))).collect();
        let pairs: Vec<_> = text.lines().map(|line| line.rsplit_once(' ').unwrap()).collect();
        let queries: Vec<&str> = pairs.iter().map(|pair| pair.0).collect();
        let (top, embedded) = (labels.top(&queries, 7, &context), model.embed(&queries, &context));
        let (top, embedded) = (top.unwrap(), embedded.unwrap());
        let outcomes = evaluate(&model, &text, &test).outcomes;
        for (index, (query, truth)) in pairs.iter().enumerate().step_by(13) {
            let query = pooled(query);
            assert!((&query - embedded.row(index).mapv(f64::from)).abs().sum() < 1e-5);
            let scores: Vec<f64> = vectors.iter().map(|label| label.dot(&query)).collect();
            let mut order: Vec<usize> = (0..1300).collect();
            order.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
            assert!(top[index].iter().map(|it| it.index).eq(order[..7].iter().copied()));
            let place = order.iter().position(|&label| labels.name(label) == *truth).unwrap();
            order.remove(place);
            assert_eq!(outcomes[index].rank, place + 1);
            assert!(
                outcomes[index].rivals.iter().map(|it| it.index).eq(order[..3].iter().copied())
            );
        }
        assert_eq!(
            labels.top(&["unknown", "w1"], usize::MAX, &context).unwrap().concat().len(),
            1300
        );
    }
}

#[test]
fn the_left_items_can_be_excluded_and_a_lost_item_is_not_replaced() {
    let model = train(json!({"settings": {"mode": "first_to_second"}}), &lines("L L", 400, 0));
    let text = "__label__0_0 __label__0_1\n\n__label__lost __label__0_0 __label__0_1\n";
    let (with, mut test) = (evaluate(&model, text, &Test::default()), Test::default());
    test.exclude_left = true;
    assert_eq!(evaluate(&model, text, &test).mean_rank(), with.mean_rank() - 1.0);
    assert_eq!((with.outcomes.len(), with.skipped.lines, with.skipped.first), (1, 1, Some(3)));
}

#[test]
fn bad_parameters_and_cancellation_are_errors() {
    let (input, context) = (Input::text(lines("w T", 8, 0)), Context::default());
    for (name, changes) in [
        ("epochs", json!({"epochs": 0})),
        ("window", json!({"window": 0})),
        ("left_dropout", json!({"left_dropout": 1})),
        ("buckets", json!({"settings": {"ngrams": 2, "buckets": 0}})),
        ("label_prefix", json!({"settings": {"label_prefix": ""}})),
        ("two known labels", json!({"settings": {"mode": "one_to_one"}})),
    ] {
        let error = training(changes).train(&input, &context).unwrap_err().to_string();
        assert!(error.contains(name), "{error}");
    }
    context.cancel();
    assert_eq!(Training::default().train(&input, &context).unwrap_err().to_string(), "cancelled");
}
