//! Which rows an instance reaches: small cases with known answers.

use propstar_core::{Context, NoticeKind};
use relsql::{
    Attribute, Column, Cutoff, Database, Instances, PathLimits, PathSet, Scope, Table, Walker,
};

/// A table of integer columns, whose `id` column is its primary key. -1 is NULL.
fn table(name: &str, columns: &[(&str, &[i64])]) -> Table {
    let column = |(name, cells): &(&str, &[i64])| {
        Column::integers(name, cells.iter().map(|&n| (n != -1).then_some(n)))
    };
    let table = Table::new(name, columns.iter().map(column)).unwrap();
    table.clone().with_primary_key(["id"]).unwrap_or(table)
}

fn database<const N: usize>(tables: [Table; N], links: &[&str]) -> Database {
    links.iter().fold(Database::new(tables).unwrap(), |db, link| db.link(link).unwrap())
}

fn rows_of(db: &Database, table: &str) -> Instances {
    Instances::new(db, Scope::of_table(db, table).unwrap()).unwrap()
}

fn paths(instances: &Instances) -> PathSet {
    instances.paths(&PathLimits::default(), None, &Context::default()).unwrap()
}

fn names(paths: &PathSet) -> Vec<String> {
    paths.paths[1..].iter().map(|info| info.path.to_string()).collect()
}

fn reach(instances: &Instances, name: &str) -> Vec<Vec<u32>> {
    let all = paths(instances);
    let info = all.paths.iter().find(|info| info.path.to_string() == name);
    let route = &info.unwrap_or_else(|| panic!("no {name} in {:?}", names(&all))).route;
    instances.list().iter().map(|&at| Walker::default().reach(route, at).to_vec()).collect()
}

fn counts(instances: &Instances, name: &str) -> Vec<usize> {
    reach(instances, name).iter().map(Vec::len).collect()
}

#[test]
fn two_keys_to_one_table_are_two_paths() {
    let games = table("games", &[("home", &[1, 1, 2]), ("away", &[2, 2, 1])]);
    let db = database(
        [table("teams", &[("id", &[1, 2])]), games],
        &["games.home -> teams.id", "games.away -> teams.id"],
    );
    assert_eq!(counts(&rows_of(&db, "teams"), "games[by home]"), [2, 1]);
    assert_eq!(counts(&rows_of(&db, "teams"), "games[by away]"), [1, 2]);
}

#[test]
fn both_routes_of_a_diamond_count_whatever_the_order_of_declaration() {
    let mut links = ["b.a -> a.id", "c.a -> a.id", "d.b -> b.id", "d.c -> c.id"];
    let found = [(), ()].map(|()| {
        links.reverse();
        let middle = |name| table(name, &[("id", &[1, 2]), ("a", &[1, 2])]);
        let d = table("d", &[("b", &[1, 1]), ("c", &[1, 2])]);
        let instances = rows_of(
            &database([table("a", &[("id", &[1, 2])]), middle("b"), middle("c"), d], &links),
            "a",
        );
        assert_eq!(
            (counts(&instances, "b.d"), counts(&instances, "c.d")),
            (vec![2, 0], vec![1, 1])
        );
        names(&paths(&instances))
    });
    assert_eq!(found[0], found[1]);
}

#[test]
fn a_chain_of_managers_does_not_loop() {
    let staff = table("staff", &[("id", &[1, 2, 3, 4]), ("boss", &[-1, 1, 2, 4])]);
    let instances = rows_of(&database([staff], &["staff.boss -> staff.id"]), "staff");
    assert_eq!(counts(&instances, "staff[by boss]"), [1, 1, 0, 1]);
    assert_eq!(reach(&instances, "staff[boss].staff[boss]"), [vec![], vec![], vec![0], vec![3]]);
}

#[test]
fn orphans_are_counted_and_null_joins_nothing() {
    let parents = Table::new("p", [Column::categories("k", [Some("a"), Some("b"), None])]).unwrap();
    let children = Table::new(
        "c",
        [Column::categories("k", [Some("a"), Some("a"), Some("b"), Some("c"), None])],
    )
    .unwrap();
    let instances = rows_of(&database([parents, children], &["c.k -> p.k"]), "p");
    assert_eq!(counts(&instances, "c"), [2, 1, 0]);
    assert!(
        instances.key_notices(instances.links())[0].message.contains("1 row(s) have no parent")
    );
}

#[test]
fn wide_and_composite_keys_stay_exact() {
    let big = i64::MAX - 1;
    let parents = table("p", &[("a", &[big, big + 1, big]), ("b", &[1, 1, 2])]);
    let children = table("c", &[("x", &[big + 1, big, big, big]), ("y", &[1, 2, 2, -1])]);
    assert_eq!(
        counts(&rows_of(&database([parents, children], &["c.(x,y) -> p.(a,b)"]), "p"), "c"),
        [0, 1, 2]
    );
}

#[test]
fn a_link_to_repeated_values_is_refused() {
    let db = Database::new([table("p", &[("k", &[7, 7])]), table("c", &[("k", &[7])])]).unwrap();
    assert!(
        db.link("c.k -> p.k")
            .unwrap_err()
            .to_string()
            .contains("more than one row of `p` has the key 7")
    );
}

#[test]
fn the_target_is_invisible_on_paths_that_return_to_its_table() {
    let atoms =
        table("atoms", &[("id", &[1, 2, 3]), ("molecule", &[1, 1, 1]), ("label", &[0, 1, 0])]);
    let db =
        database([table("molecules", &[("id", &[1])]), atoms], &["atoms.molecule -> molecules.id"]);
    let mut scope = Scope::of_target(&db, "atoms.label").unwrap();
    assert_eq!(names(&paths(&Instances::new(&db, scope.clone()).unwrap())), ["molecules"]);
    scope.siblings = true;
    let instances = Instances::new(&db, scope).unwrap();
    assert_eq!(reach(&instances, "molecules.atoms"), [[1, 2], [0, 2], [0, 1]]);
    assert_eq!(instances.attributes(paths(&instances).paths[2].path.0.last()).unwrap(), []);
    assert!(
        instances
            .reader("atoms", &Attribute::Column("label".into(), relsql::ColumnType::Integer))
            .is_err()
    );
}

#[test]
fn a_key_that_holds_the_target_is_no_path() {
    let db = database(
        [table("kinds", &[("id", &[1])]), table("t", &[("kind", &[1])])],
        &["t.kind -> kinds.id"],
    );
    let instances = Instances::new(&db, Scope::of_target(&db, "t.kind").unwrap()).unwrap();
    assert!(names(&paths(&instances)).is_empty() && instances.attributes(None).unwrap().is_empty());
}

#[test]
fn paths_to_the_same_rows_are_marked_and_budgets_report_their_cuts() {
    let atoms = table("atoms", &[("id", &[1, 2]), ("drug", &[1, 2])]);
    let bonds = table("bonds", &[("drug", &[1, 2, 2]), ("atom", &[1, 2, 2])]);
    let links = ["atoms.drug -> drugs.id", "bonds.drug -> drugs.id", "bonds.atom -> atoms.id"];
    let instances =
        rows_of(&database([table("drugs", &[("id", &[1, 2])]), atoms, bonds], &links), "drugs");
    let all = paths(&instances).paths;
    let nested = all.iter().find(|info| info.path.to_string() == "atoms.bonds").unwrap();
    assert_eq!(all[nested.same_as.unwrap()].path.to_string(), "bonds");
    let mut limits = PathLimits::default();
    limits.max_paths = 1;
    let few = instances.paths(&limits, None, &Context::default()).unwrap();
    assert_eq!((names(&few), few.notices[0].kind), (vec!["atoms".to_owned()], NoticeKind::Budget));
}

fn shop(cutoffs: &[i64], rule: Cutoff) -> relsql::Result<Instances> {
    let ids: Vec<i64> = (1..).take(cutoffs.len()).collect();
    let cases = table("cases", &[("id", &ids), ("who", &vec![1; ids.len()]), ("at", cutoffs)]);
    let orders = table("orders", &[("who", &[1, 1, 1, 1]), ("at", &[6, 5, -1, 4])]);
    let db = database(
        [table("people", &[("id", &[1])]), cases, orders],
        &["cases.who -> people.id", "orders.who -> people.id"],
    );
    let mut scope = Scope::of_table(&db, "cases")?.with_time(&db, &["cases.at", "orders.at"])?;
    scope.cutoff = rule;
    Instances::new(&db, scope)
}

#[test]
fn rows_are_visible_before_the_cutoff_in_order_of_time() {
    assert_eq!(reach(&shop(&[5], Cutoff::Strict).unwrap(), "people.orders"), [[3]]);
    assert_eq!(reach(&shop(&[5], Cutoff::Inclusive).unwrap(), "people.orders"), [[3, 1]]);
    assert_eq!(counts(&shop(&[6, 4, 5], Cutoff::Strict).unwrap(), "people.orders"), [2, 0, 1]);
    assert_eq!(
        reach(&shop(&[5, 4, 5], Cutoff::Inclusive).unwrap(), "people.cases"),
        [vec![1, 2], vec![], vec![1, 0]]
    );
}

#[test]
fn a_null_cutoff_names_its_instance() {
    let error = shop(&[5, -1], Cutoff::Strict).unwrap_err();
    assert_eq!(error.to_string(), "the instance with key 2 has no cutoff: `cases.at` is NULL");
}
