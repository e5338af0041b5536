//! Time windows on the data's own scale.

use propstar_features::Survey;
use relsql::Reader;

/// The most windows chosen for one path.
const MOST: usize = 4;

/// Round lengths in days, from a second to thirty years.
const DATED: [f64; 14] = [
    1.0 / 86_400.0,
    10.0 / 86_400.0,
    1.0 / 1440.0,
    10.0 / 1440.0,
    1.0 / 24.0,
    6.0 / 24.0,
    1.0,
    7.0,
    30.0,
    90.0,
    365.0,
    1095.0,
    3650.0,
    10_950.0,
];

/// Round lengths between the shortest in which a typical instance finds a row and the longest that
/// still leaves out a fifth of the rows.
pub(super) fn choose(survey: &Survey, age: &Reader, dated: bool) -> Vec<f64> {
    let newest =
        |(at, rows): (_, &[u32])| rows.iter().map(|&row| age.number(row, at)).reduce(f64::min);
    let mut newest: Vec<f64> = survey.groups().filter_map(newest).collect();
    newest.sort_unstable_by(f64::total_cmp);
    let ages = survey.numbers(age);
    let (Some(&typical), Some(&long)) =
        (newest.get(newest.len() / 2), ages.get(ages.len() * 4 / 5))
    else {
        return Vec::new();
    };
    let Some(&least) = ages.iter().find(|&&age| age > 0.0) else { return Vec::new() };
    let mut lengths: Vec<f64> = match dated {
        true => DATED.into(),
        false => (-9..19)
            .flat_map(|e| [1, 3].map(|m| format!("{m}e{e}")))
            .flat_map(|x| x.parse())
            .collect(),
    };
    lengths.retain(|&length| typical.max(least) <= length && length <= long);
    match lengths.len() {
        count if count <= MOST => lengths,
        count => (0..MOST).map(|i| lengths[(i * (count - 1)).div_ceil(MOST - 1)]).collect(),
    }
}
