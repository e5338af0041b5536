//! Every kind of aggregate against SQLite running hand-written SQL.

use propstar_tests::{RandomDatabase, cases};
use proptest::prelude::*;
use relsql::{Cutoff, Database, Timestamp, Value};
use rusqlite::{Connection, types};

use crate::{assert_close, learn, naming};

/// A copy of the database, with dates as days.
fn sqlite(db: &Database) -> Connection {
    let connection = Connection::open_in_memory().unwrap();
    for table in db.tables() {
        let (name, columns) = (table.name(), table.columns());
        let names: Vec<_> = columns.iter().map(|column| column.name()).collect();
        connection.execute(&format!("CREATE TABLE {name} ({})", names.join(",")), []).unwrap();
        let insert = format!("INSERT INTO {name} VALUES ({})", vec!["?"; names.len()].join(","));
        for row in 0..table.rows() as u32 {
            let cells = columns.iter().map(|column| match column.value(row) {
                Value::Null => types::Value::Null,
                Value::Text(text) => text.to_owned().into(),
                Value::Date(moment) => ((moment.0 / Timestamp::DAY) as f64).into(),
                _ => column.number(row).into(),
            });
            connection.execute(&insert, rusqlite::params_from_iter(cells)).unwrap();
        }
    }
    connection
}

/// Queries over `g`, whose rows are a group's numbers `x` and ages, with `x` never NULL.
const NUMBERS: [(&str, &str); 13] = [
    ("sum", "SELECT total(x) FROM g"),
    ("mean", "SELECT avg(x) FROM g"),
    ("min", "SELECT min(x) FROM g"),
    ("max", "SELECT max(x) FROM g"),
    ("range", "SELECT max(x) - min(x) FROM g"),
    ("deviation", "SELECT avg((x - m) * (x - m)) FROM g, (SELECT avg(x) m FROM g)"),
    ("quartile_1", "SELECT sum(x * max(0, 1 - abs(k - 1 - (n - 1) * 0.25))) FROM ranked"),
    ("median", "SELECT sum(x * max(0, 1 - abs(k - 1 - (n - 1) * 0.5))) FROM ranked"),
    ("quartile_3", "SELECT sum(x * max(0, 1 - abs(k - 1 - (n - 1) * 0.75))) FROM ranked"),
    ("smallest_2", "SELECT x FROM g ORDER BY x LIMIT 1 OFFSET 1"),
    ("largest_3", "SELECT x FROM g ORDER BY x DESC LIMIT 1 OFFSET 2"),
    ("quantile_0_of_3", "SELECT min(x) FROM g"),
    ("quantile_2_of_3", "SELECT min(x) FROM ranked WHERE 3 * k >= 2 * n"),
];
const TIMED: [(&str, &str); 3] = [
    ("first", "SELECT avg(x) FROM g WHERE age = (SELECT max(age) FROM g)"),
    ("last", "SELECT avg(x) FROM g WHERE age = (SELECT min(age) FROM g)"),
    (
        "trend",
        "SELECT sum(x * (m - age)) / sum((m - age) * (m - age)) FROM g, (SELECT avg(age) m FROM g)",
    ),
];

/// Features beside the subqueries that give them for the case `c`.
fn features(time: Option<Cutoff>) -> Vec<(String, String)> {
    let seen = |row: &str| match time {
        None => "1".into(),
        Some(Cutoff::Strict) => format!("{row}.at < c.at"),
        Some(Cutoff::Inclusive) => format!("{row}.at <= c.at"),
    };
    let person = format!("people p ON p.id = c.person AND {}", seen("p"));
    let mut features = vec![
        ("cases.score".into(), "SELECT c.score".into()),
        ("exists(people)".into(), format!("SELECT count(*) FROM (SELECT 1) JOIN {person}")),
        (
            "people.towns.size".into(),
            format!("SELECT t.size FROM towns t JOIN {person} AND p.town = t.id"),
        ),
    ];
    let windows = [("", ""), (", last 3 days", " AND c.at - o.at <= 3")];
    for (window, recent) in &windows[..if time.is_some() { 2 } else { 1 }] {
        let path = "people.orders[by buyer]";
        let orders = format!("orders o JOIN {person} AND o.buyer = p.id AND {}{recent}", seen("o"));
        let lines = format!("{orders} JOIN lines l ON l.order_id = o.id");
        let per_order = |summary| format!("(SELECT {summary} FROM lines WHERE order_id = o.id)");
        for (what, x, from) in [
            (".amount", "o.amount".into(), orders.clone()),
            (
                ".amount where channel = 'it''s'",
                "o.amount".into(),
                format!("{orders} AND o.channel = 'it''s'"),
            ),
            (
                ".amount where channel is NULL",
                "o.amount".into(),
                format!("{orders} AND o.channel IS NULL"),
            ),
            (".towns.size", "t.size".into(), format!("{orders} JOIN towns t ON t.id = o.town")),
            (".lines.units", "l.units".into(), lines.clone()),
            (".count(lines)", per_order("count(*)"), orders.clone()),
            (".sum(lines.units)", per_order("total(units)"), orders.clone()),
            (".mean(lines.units)", per_order("avg(units)"), orders.clone()),
        ] {
            let group = format!(
                "WITH g AS (SELECT {x} x, c.at - o.at age FROM {from} WHERE {x} IS NOT NULL),
                 ranked AS (SELECT x, row_number() OVER (ORDER BY x) k, count(*) OVER () n FROM g)"
            );
            for (summary, query) in NUMBERS.iter().chain(TIMED.iter().filter(|_| time.is_some())) {
                features
                    .push((format!("{summary}({path}{what}{window})"), format!("{group} {query}")));
            }
        }
        let mut add = |name: String, what: &str, from: &str| {
            features.push((name, format!("SELECT {what} FROM {from}")))
        };
        add(format!("count({path}{window})"), "count(*)", &orders);
        add(format!("count({path}.lines{window})"), "count(*)", &lines);
        add(format!("distinct({path}.channel{window})"), "count(DISTINCT o.channel)", &orders);
        add(format!("distinct({path}.seller{window})"), "count(DISTINCT o.seller)", &orders);
        for test in ["= ''", "= 'NULL'", "is NULL"] {
            add(
                format!("count({path} where channel {test}{window})"),
                &format!("total(o.channel {test})"),
                &orders,
            );
            add(
                format!("share({path}.channel {test}{window})"),
                &format!("avg(o.channel {test})"),
                &orders,
            );
        }
        let frequencies = format!(
            "(SELECT o.channel, count(*) n FROM {orders} WHERE o.channel IS NOT NULL GROUP BY o.channel)"
        );
        add(
            format!("mode({path}.channel{window}) = 'red'"),
            "max(n) = max(n * (channel = 'red'))",
            &frequencies,
        );
        if time.is_some() {
            add(format!("since_last({path}.at{window})"), "c.at - max(o.at)", &orders);
            add(format!("since_first({path}.at{window})"), "c.at - min(o.at)", &orders);
            let siblings = format!(
                "cases o JOIN {person} AND o.person = p.id AND o.id != c.id AND {}{recent}",
                seen("o")
            );
            add(format!("count(people.cases{window})"), "count(*)", &siblings);
            add(
                format!("mean(people.cases.label{window})"),
                "avg(o.label)",
                &format!("{siblings} AND o.at + 1 < c.at"),
            );
        }
    }
    features
}

proptest! {
    #![proptest_config(cases(30))]

    #[test]
    fn every_summary_equals_sqlites(
        seed: u64,
        time in prop::sample::select(vec![None, Some(Cutoff::Strict), Some(Cutoff::Inclusive)]),
    ) {
        let instances = RandomDatabase::new(seed).instances(time);
        // A name must hold a value that exists.
        let channel = instances.database().column("orders.channel").unwrap().1;
        prop_assume!(["red", "", "NULL", "it's"].iter().all(|&t| channel.iter().any(|v| v == Value::Text(t))));
        let (connection, features) = (sqlite(instances.database()), features(time));
        let matrix = learn(&naming(features.iter().map(|feature| &feature.0)), &instances).1;
        for ((name, query), column) in features.iter().zip(matrix.columns()) {
            let mut query = connection.prepare(&format!("SELECT ({query}) FROM cases c ORDER BY c.id")).unwrap();
            let rows = query.query_map([], |row| row.get::<_, Option<f64>>(0)).unwrap();
            let mut expected: Vec<f64> = rows.map(|value| value.unwrap().unwrap_or(f64::NAN)).collect();
            // Not every build of SQLite has `sqrt`.
            if name.starts_with("deviation") {
                expected.iter_mut().for_each(|variance| *variance = variance.sqrt());
            }
            assert_close(column, &expected, name);
        }
    }
}
