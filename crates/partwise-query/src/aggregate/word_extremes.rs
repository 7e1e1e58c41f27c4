//! A fast table in front of `min` and `max`, for values that fit 64 bits.

use super::States;
use super::accumulator::Accumulator;
use crate::group::{float_of_rank, rank_of_float};
use crate::{Column, Result, Type};

/// Up to this many groups a new extreme is so rare that a branch beats a store for every row.
const FEW_GROUPS: usize = 4096;

/// Keeps a word for each group, and hands the winners to the real summaries at the end.
pub(super) struct WordExtremes<const LARGEST: bool> {
    is_float: bool,
    words: Vec<i64>,
    groups: usize,
    summaries: Box<dyn Accumulator>,
}

impl<const LARGEST: bool> WordExtremes<LARGEST> {
    /// The word that any other beats. It marks a group without values.
    const WORST: i64 = if LARGEST { i64::MIN } else { i64::MAX };

    pub(super) fn before(summaries: Box<dyn Accumulator>, ty: Type) -> Box<dyn Accumulator> {
        Box::new(Self {
            is_float: ty == Type::Float,
            words: Vec::new(),
            groups: 0,
            summaries,
        })
    }

    fn better(left: i64, right: i64) -> i64 {
        if LARGEST {
            left.max(right)
        } else {
            left.min(right)
        }
    }

    /// Returns false if some value is [`Self::WORST`], which the table cannot hold.
    fn take(&mut self, groups: &[u32], values: impl Iterator<Item = i64>) -> bool {
        self.words.resize(self.groups, Self::WORST);
        let words = &mut self.words[..];
        let mut has_worst = false;
        let values = values.inspect(|&value| has_worst |= value == Self::WORST);
        if let [word] = words {
            *word = values.fold(*word, Self::better);
        } else if words.len() <= FEW_GROUPS {
            for (&group, value) in groups.iter().zip(values) {
                let word = &mut words[group as usize];
                if Self::better(*word, value) != *word {
                    std::hint::cold_path();
                    *word = value;
                }
            }
        } else {
            for (&group, value) in groups.iter().zip(values) {
                let word = &mut words[group as usize];
                *word = Self::better(*word, value);
            }
        }
        !has_worst
    }

    /// Compares floats as they are, and ranks only those that may win.
    fn take_floats(&mut self, groups: &[u32], values: &[f64]) {
        self.words.resize(self.groups, Self::WORST);
        // NaN for a group without values, against which every comparison is false.
        let mut bests = Vec::from_iter(self.words.iter().map(|&word| float_of_rank(word)));
        for (&group, &value) in groups.iter().zip(values) {
            let best = &mut bests[group as usize];
            let loses = if LARGEST {
                value <= *best
            } else {
                value >= *best
            };
            if !loses {
                std::hint::cold_path();
                let word = &mut self.words[group as usize];
                *word = Self::better(*word, rank_of_float(value));
                *best = float_of_rank(*word);
            }
        }
    }

    fn summaries(&mut self) -> &mut dyn Accumulator {
        self.summaries.resize(self.groups);
        self.summaries.as_mut()
    }
}

impl<const LARGEST: bool> Accumulator for WordExtremes<LARGEST> {
    fn resize(&mut self, groups: usize) {
        self.groups = groups;
    }

    fn update(&mut self, groups: &[u32], arguments: &[Column]) {
        let is_taken = match &arguments[0] {
            Column::Int(array) => self.take(groups, array.values().iter().copied()),
            Column::Float(array) if self.groups <= groups.len() => {
                self.take_floats(groups, array.values());
                true
            }
            Column::Float(array) => {
                self.take(groups, array.values().iter().copied().map(rank_of_float))
            }
            _ => false,
        };
        if !is_taken {
            self.summaries().update(groups, arguments);
        }
    }

    fn merge(&mut self, groups: &[u32], others: &States) -> Result<()> {
        self.summaries().merge(groups, others)
    }

    fn bytes(&self) -> usize {
        self.words.capacity() * size_of::<i64>() + self.summaries.bytes()
    }

    fn into_states(mut self: Box<Self>) -> States {
        let winners = (0..).zip(std::mem::take(&mut self.words));
        let (groups, words): (Vec<u32>, Vec<_>) =
            winners.filter(|&(_, word)| word != Self::WORST).unzip();
        let winners = match self.is_float {
            true => Column::Float(Vec::from_iter(words.into_iter().map(float_of_rank)).into()),
            false => Column::Int(words.into()),
        };
        let summaries = self.summaries();
        if !groups.is_empty() {
            summaries.update(&groups, &[winners]);
        }
        self.summaries.into_states()
    }
}
