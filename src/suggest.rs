//! "Did you mean …?"

const LONGEST_NAME: usize = 128;

/// The candidate that `name` is most likely a slip for, if any is close. Case is ignored.
pub fn closest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if name.len() > LONGEST_NAME {
        return None;
    }
    let name = name.to_lowercase();
    let (mut tolerated, mut best) = ((name.chars().count() / 3).max(1), None);
    let greatest_difference = tolerated;
    for candidate in candidates.into_iter().filter(|other| other.len().abs_diff(name.len()) <= greatest_difference) {
        let folded = candidate.to_lowercase();
        if fewest_edits(&name, &folded) > tolerated {
            continue;
        }
        match strsim::osa_distance(&name, &folded) {
            0 => return Some(candidate),
            distance if distance <= tolerated => (tolerated, best) = (distance - 1, Some(candidate)),
            _ => {}
        }
    }
    best
}

/// Each letter that only one name has takes an edit. This rules out most of a large schema's names at a fraction of the
/// cost of their distance.
fn fewest_edits(left: &str, right: &str) -> usize {
    let mut unmatched = [0_u16; 128];
    left.chars().for_each(|letter| unmatched[letter as usize % 128] += 1);
    let is_matched = |letter: &char| {
        let count = &mut unmatched[*letter as usize % 128];
        count.checked_sub(1).map(|rest| *count = rest).is_some()
    };
    let shared = right.chars().filter(is_matched).count();
    left.chars().count().max(right.chars().count()) - shared
}

#[cfg(test)]
mod tests {
    use super::closest;

    #[test]
    fn suggests_only_near_names() {
        assert_eq!(closest("emial", ["id", "email", "name"]), Some("email"));
        assert_eq!(closest("mixedcase", ["MixedCase"]), Some("MixedCase"));
        assert_eq!(closest("invoice_7", ["invoices_71", "ecoivni_7", "invoice_8", "invoice_9"]), Some("invoice_8"));
        assert_eq!(closest("secrets", ["users", "orders"]), None);
    }
}
