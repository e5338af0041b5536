//! Cases with known answers.

use propstar_core::Transform;
use relaggs::Relaggs;
use relsql::{Column, Cutoff, Database, Instances, Scope, Table};

use crate::{assert_close, learn, naming};

const NAN: f64 = f64::NAN;

fn table(name: &str, columns: &[(&str, &[i64])]) -> Table {
    let column = |&(name, cells): &(&str, &[i64])| Column::integers(name, cells.iter().copied());
    Table::new(name, columns.iter().map(column)).unwrap()
}

/// The rows of the first table.
fn rows<const N: usize>(tables: [Table; N], links: &[&str]) -> Instances {
    let db = links.iter().fold(Database::new(tables).unwrap(), |db, link| db.link(link).unwrap());
    Instances::new(&db, Scope::of_table(&db, db.tables()[0].name()).unwrap()).unwrap()
}

/// Both the engine and the definition must give these values.
#[track_caller]
fn check(instances: &Instances, features: &[(&str, &[f64])]) {
    let (model, matrix) = learn(&naming(features.iter().map(|feature| feature.0)), instances);
    for (column, (name, expected)) in features.iter().enumerate() {
        assert_close(matrix.column(column), expected, name);
        assert_close(&model.features()[column].evaluate(instances).unwrap(), expected, name);
    }
}

/// One parent, whose children have these numbers.
fn one_group(numbers: &[f64]) -> Instances {
    let columns =
        [Column::integers("p", vec![1; numbers.len()]), Column::numbers("x", numbers.to_vec())];
    rows(
        [table("parents", &[("id", &[1])]), Table::new("c", columns).unwrap()],
        &["c.p -> parents.id"],
    )
}

#[test]
fn home_and_away_games_are_counted_apart() {
    let games = table("games", &[("home", &[1, 1, 2]), ("away", &[2, 2, 1])]);
    let links = ["games.home -> teams.id", "games.away -> teams.id"];
    check(
        &rows([table("teams", &[("id", &[1, 2])]), games], &links),
        &[("count(games[by home])", &[2.0, 1.0]), ("count(games[by away])", &[1.0, 2.0])],
    );
}

#[test]
fn both_routes_of_a_diamond_give_features_whatever_the_order_of_declaration() {
    let fit = |links: &[&str]| {
        let tables = [
            table("a", &[("b", &[1, 2]), ("c", &[2, 1])]),
            table("b", &[("id", &[1, 2]), ("d", &[1, 2])]),
            table("c", &[("id", &[1, 2]), ("d", &[1, 2])]),
            table("d", &[("id", &[1, 2]), ("x", &[10, 20])]),
        ];
        learn(&Relaggs::default(), &rows(tables, links)).0
    };
    let mut links = ["a.b -> b.id", "a.c -> c.id", "b.d -> d.id", "c.d -> d.id"];
    let model = fit(&links);
    let names: Vec<_> = model.features().iter().map(ToString::to_string).collect();
    assert!(names.contains(&"b.d.x".into()) && names.contains(&"c.d.x".into()), "{names:?}");
    links.reverse();
    assert_eq!(fit(&links), model);
}

#[test]
fn a_chain_of_managers_has_its_direct_reports() {
    let staff = table("staff", &[("id", &[1, 2, 3, 4]), ("boss", &[0, 1, 2, 4])]);
    let instances = rows([staff], &["staff.boss -> staff.id"]);
    check(&instances, &[("count(staff[by boss])", &[1.0, 1.0, 0.0, 1.0])]);
}

#[test]
fn an_orphan_counts_for_no_parent_and_has_missing_parent_features() {
    let parents = || table("parents", &[("id", &[1, 2]), ("x", &[5, 6])]);
    let (children, link) =
        (|| table("children", &[("p", &[1, 1, 2, 3])]), ["children.p -> parents.id"]);
    check(&rows([parents(), children()], &link), &[("count(children)", &[2.0, 1.0])]);
    check(
        &rows([children(), parents()], &link),
        &[("parents.x", &[5.0, 5.0, 6.0, NAN]), ("exists(parents)", &[1.0, 1.0, 1.0, 0.0])],
    );
}

#[test]
fn an_empty_child_table_gives_count_0_sum_0_and_a_missing_mean() {
    check(&one_group(&[]), &[("count(c)", &[0.0]), ("sum(c.x)", &[0.0]), ("mean(c.x)", &[NAN])]);
}

#[test]
fn courses_through_a_link_table_have_a_mean() {
    let tables = [
        table("students", &[("id", &[1])]),
        table("takes", &[("student", &[1, 1]), ("course", &[1, 2])]),
        table("courses", &[("id", &[1, 2]), ("credits", &[3, 5])]),
    ];
    let links = ["takes.student -> students.id", "takes.course -> courses.id"];
    check(&rows(tables, &links), &[("mean(takes.courses.credits)", &[4.0])]);
}

#[test]
fn flat_and_nested_means_differ() {
    let tables = [
        table("customers", &[("id", &[1])]),
        table("orders", &[("id", &[1, 2]), ("customer", &[1, 1])]),
        table("items", &[("order_id", &[1, 1, 2]), ("x", &[1, 3, 8])]),
    ];
    let links = ["orders.customer -> customers.id", "items.order_id -> orders.id"];
    check(
        &rows(tables, &links),
        &[("mean(orders.items.x)", &[4.0]), ("mean(orders.mean(items.x))", &[5.0])],
    );
}

#[test]
fn cardinalization_and_quantiles_pick_sorted_values() {
    check(
        &one_group(&[5.0, 1.0, 3.0]),
        &[
            ("smallest_1(c.x)", &[1.0]),
            ("smallest_3(c.x)", &[5.0]),
            ("smallest_4(c.x)", &[NAN]),
            ("largest_1(c.x)", &[5.0]),
            ("largest_4(c.x)", &[NAN]),
            ("quantile_0_of_2(c.x)", &[1.0]),
            ("quantile_1_of_2(c.x)", &[3.0]),
            ("quantile_2_of_2(c.x)", &[5.0]),
            ("quartile_1(c.x)", &[2.0]),
        ],
    );
}

#[test]
fn numbers_far_from_zero_keep_their_deviation_and_an_overflow_is_missing() {
    check(&one_group(&[1e15 + 1.0, 1e15 + 3.0]), &[("deviation(c.x)", &[1.0])]);
    check(&one_group(&[f64::MAX, f64::MAX]), &[("sum(c.x)", &[NAN]), ("max(c.x)", &[f64::MAX])]);
}

/// One customer at these cutoffs, with orders of 1, 10 and 100 at the times 4, 5 and 6.
fn customer_at(cutoffs: &[i64], rule: Cutoff) -> Instances {
    let tables = [
        table("cases", &[("customer", &vec![1; cutoffs.len()]), ("at", cutoffs)]),
        table("customers", &[("id", &[1])]),
        table("orders", &[("customer", &[1, 1, 1]), ("at", &[6, 4, 5]), ("amount", &[100, 1, 10])]),
    ];
    let timeless =
        rows(tables, &["cases.customer -> customers.id", "orders.customer -> customers.id"]);
    let db = timeless.database();
    let mut scope = timeless.scope().clone().with_time(db, &["cases.at", "orders.at"]).unwrap();
    scope.cutoff = rule;
    Instances::new(db, scope).unwrap()
}

#[test]
fn only_rows_before_the_cutoff_are_summed() {
    check(&customer_at(&[5], Cutoff::Strict), &[("sum(customers.orders.amount)", &[1.0])]);
    check(&customer_at(&[5], Cutoff::Inclusive), &[("sum(customers.orders.amount)", &[11.0])]);
}

#[test]
fn each_cutoff_of_one_customer_has_its_own_past() {
    check(
        &customer_at(&[4, 5, 6, 9], Cutoff::Strict),
        &[
            ("count(customers.orders)", &[0.0, 1.0, 2.0, 3.0]),
            ("sum(customers.orders.amount, last 4)", &[0.0, 1.0, 11.0, 110.0]),
            ("first(customers.orders.amount)", &[NAN, 1.0, 1.0, 1.0]),
            ("last(customers.orders.amount)", &[NAN, 1.0, 10.0, 100.0]),
            ("since_last(customers.orders.at)", &[NAN, 1.0, 1.0, 3.0]),
            ("trend(customers.orders.amount)", &[NAN, NAN, 9.0, 49.5]),
        ],
    );
}

#[test]
fn unknown_null_and_unseen_values_stay_distinct() {
    let with = |cells: &[Option<&str>]| {
        rows([Table::new("t", [Column::categories("c", cells.to_vec())]).unwrap()], &[])
    };
    let (model, trained) = learn(&Relaggs::default(), &with(&[Some("unknown"), None, Some("a")]));
    let matrix = model.transform(&with(&[Some("new"), Some("unknown"), None])).unwrap();
    assert_eq!(matrix.ncols(), trained.ncols());
    let row = |i| format!("{}", matrix.row(i));
    assert!(row(0) != row(1) && row(1) != row(2) && row(0) != row(2), "{matrix}");
    assert_eq!(row(1), format!("{}", trained.row(0)));
}
