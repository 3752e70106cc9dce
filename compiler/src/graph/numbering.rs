//! Keeps the positions of inputs and outputs in step with names such as `output_0`. The converter lists them in
//! any order. `side` is `input` or `output`.

use std::collections::BTreeSet;

/// The 3 of `output_3`.
pub(crate) fn number_in(side: &str, name: &str) -> Option<usize> {
    let (word, digits) = name.split_once('_')?;
    let is_numbered = word.eq_ignore_ascii_case(side) && digits.bytes().all(|byte| byte.is_ascii_digit());
    digits.parse().ok().filter(|_| is_numbered)
}

/// Moves each numbered port to the position in its name, and the rest keep their order. If there is no such
/// position, as for the second of Keras' `input_1` and `input_2`, the numbered ports are only put in order.
pub(crate) fn arrange<T>(side: &str, ports: Vec<T>, name: impl Fn(&T) -> &str) -> Vec<T> {
    let numbers: Vec<_> = ports.iter().map(|port| number_in(side, name(port))).collect();
    let mut places: BTreeSet<_> = numbers.iter().flatten().copied().filter(|&it| it < ports.len()).collect();
    if places.len() < numbers.iter().flatten().count() {
        places = (0..ports.len()).filter(|&position| numbers[position].is_some()).collect();
    }
    let (mut numbered, others): (Vec<_>, Vec<_>) =
        numbers.iter().zip(ports).partition(|(it, _)| it.is_some());
    numbered.sort_by_key(|&(number, _)| number);
    let [mut numbered, mut others] = [numbered, others].map(Vec::into_iter);
    let next = |position| if places.contains(&position) { numbered.next() } else { others.next() };
    (0..numbers.len()).filter_map(next).map(|(_, port)| port).collect()
}

/// The number to name each arranged port's file or method by. That is its position, unless one port would then
/// take the name of another: `output_1` and `output_2` stay 1 and 2.
pub(crate) fn numbers(side: &str, names: &[&str]) -> Vec<usize> {
    let named: Vec<_> = names.iter().map(|name| number_in(side, name)).collect();
    let taken: BTreeSet<_> = named.iter().flatten().copied().collect();
    let are_distinct = taken.len() == named.iter().flatten().count();
    let clashes =
        (0..names.len()).any(|position| taken.contains(&position) && named[position] != Some(position));
    if !(are_distinct && clashes) {
        return (0..names.len()).collect();
    }
    let mut free = (0..).filter(|number| !taken.contains(number));
    named.into_iter().filter_map(|number| number.or_else(|| free.next())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_position_or_number_is_the_name_of_another_port() {
        let table: [(_, _, &[usize]); _] = [
            ("output_1 output_0 output_2", "output_0 output_1 output_2", &[0, 1, 2]),
            ("b Output_0 a", "Output_0 b a", &[0, 1, 2]),
            ("output_1 b a", "b output_1 a", &[0, 1, 2]),
            ("output_2 output_1", "output_1 output_2", &[1, 2]),
            ("output_10 a output_2", "output_2 a output_10", &[2, 0, 10]),
            ("output_8 output_7", "output_7 output_8", &[0, 1]),
            ("output_1", "output_1", &[0]),
            ("output_0 a output_0", "output_0 a output_0", &[0, 1, 2]),
            ("dense_1 dense_0 output_+0 input_0", "dense_1 dense_0 output_+0 input_0", &[0, 1, 2, 3]),
        ];
        for (stored, arranged, expected) in table {
            let names = arrange("output", stored.split(' ').collect(), |name| name);
            assert_eq!((&names.join(" ")[..], &numbers("output", &names)[..]), (arranged, expected));
        }
    }
}
