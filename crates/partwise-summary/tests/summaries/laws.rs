//! What every summary must obey.

use std::borrow::Borrow;
use std::fmt::Debug;

use partwise_summary::Summary;
use serde::{Serialize, de::DeserializeOwned};

pub(crate) trait Saved:
    Summary<Answer: Debug> + Serialize + DeserializeOwned + Debug
{
}
impl<S: Summary<Answer: Debug> + Serialize + DeserializeOwned + Debug> Saved for S {}

pub(crate) fn bytes(summary: &impl Serialize) -> Vec<u8> {
    postcard::to_vec(summary).unwrap()
}

pub(crate) fn fed<S: Summary>(mut summary: S, items: &[impl Borrow<S::Item>]) -> S {
    items.iter().for_each(|item| summary.update(item.borrow()));
    summary
}

pub(crate) fn merged<S: Summary>(left: &S, right: &S) -> S {
    let mut merged = left.clone();
    merged.merge(right).unwrap();
    merged
}

/// The equality of summaries that no order can change.
pub(crate) fn identical<S: Saved>(left: &S, right: &S) -> bool {
    bytes(left) == bytes(right) && format!("{:?}", left.finish()) == format!("{:?}", right.finish())
}

/// Checks identity, commutativity, associativity, split-then-merge and saving, where `same` is the
/// equality that the summary promises across orders.
pub(crate) fn check<S: Saved>(
    empty: &S,
    items: &[impl Borrow<S::Item>],
    same: impl Fn(&S, &S) -> bool,
) {
    let (first, rest) = items.split_at(items.len() / 4);
    let (second, third) = rest.split_at(rest.len() * 2 / 3);
    let [a, b, c, whole] = [first, second, third, items].map(|items| fed(empty.clone(), items));

    assert!(identical(&merged(&whole, empty), &whole), "right identity");
    assert!(identical(&merged(empty, &whole), &whole), "left identity");
    assert!(same(&merged(&a, &b), &merged(&b, &a)), "commutativity");
    assert!(
        same(&merged(&merged(&a, &b), &c), &merged(&a, &merged(&b, &c))),
        "associativity"
    );
    assert!(
        same(&merged(&merged(&c, &a), &b), &whole),
        "split, then merge"
    );

    let from_binary: S = postcard::from_bytes(&bytes(&b)).unwrap();
    let from_json: S = serde_json::from_str(&serde_json::to_string(&b).unwrap()).unwrap();
    for loaded in [from_binary, from_json] {
        assert!(identical(&loaded, &b), "round trip");
        assert!(
            identical(&merged(&a, &loaded), &merged(&a, &b)),
            "merge after loading"
        );
        assert!(
            identical(&fed(loaded, third), &fed(b.clone(), third)),
            "update after loading"
        );
    }
}

/// Cut bytes are refused. Changed bytes are refused or give a state that can be used.
pub(crate) fn check_damage<S: Saved>(summary: &S, item: &S::Item) {
    let saved = bytes(summary);
    for place in 0..saved.len() {
        assert!(postcard::from_bytes::<S>(&saved[..place]).is_err());
        for byte in [0, 1, 2, 0x7f, 0x80, 0xff] {
            let mut damaged = saved.clone();
            damaged[place] = byte;
            if let Ok(mut loaded) = postcard::from_bytes::<S>(&damaged) {
                loaded.finish();
                loaded.update(item);
                merged(&loaded, &loaded).finish();
            }
        }
    }
}
