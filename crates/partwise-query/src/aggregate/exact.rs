//! Counts, and the exact sums behind `sum`, `avg`, variance and covariance.

use partwise_summary::grouped::{Numbers, Table};
use partwise_summary::{Count, ExactCovariance, ExactSum, ExactVariance, Summary};

use super::accumulator::{Accumulator, Each, Feeding};
use super::states::{Answering, Form};
use super::{Function, States};
use crate::kernels::tally;
use crate::{Column, Error, Result, Type};

impl Feeding for Count {
    fn feed(each: &mut Each<Self>, groups: &[u32], _: &[Column]) {
        if each.len() == 1 {
            each.for_each(&[0], [groups.len()], |count, rows| {
                count.update_repeated(&(), rows as u64)
            });
        } else if each.len() <= groups.len() / 4 {
            let all = Vec::from_iter(0..each.len() as u32);
            each.for_each(&all, tally(groups, each.len()), |count, rows| {
                count.update_repeated(&(), rows.into())
            });
        } else {
            each.for_each(groups, groups, |count, _| count.update(&()));
        }
    }
}

impl Answering for Count {
    fn answers(counts: &[Self], _: &Function, _: &[Type]) -> Result<Column> {
        Ok(Column::Int(
            counts
                .iter()
                .map(|count| count.finish() as i64)
                .collect::<Vec<_>>()
                .into(),
        ))
    }
}

/// Keeps exact sums in the vectorised tables of `partwise-summary`.
pub(super) struct ExactTable<T> {
    form: Form,
    groups: usize,
    table: T,
}

impl<T: Table<Summary: Answering> + 'static> ExactTable<T> {
    pub(super) fn boxed(form: Form) -> Box<dyn Accumulator> {
        Box::new(Self {
            form,
            groups: 0,
            table: T::default(),
        })
    }
}

impl<T: Table<Summary: Answering>> Accumulator for ExactTable<T> {
    fn resize(&mut self, groups: usize) {
        self.groups = groups;
        self.table.resize(groups);
    }

    fn update(&mut self, groups: &[u32], arguments: &[Column]) {
        let numbers = arguments.iter().map(|argument| match argument {
            Column::Float(array) => Numbers::Floats(array.values()),
            Column::Int(array) => Numbers::Integers(array.values()),
            Column::Wide(array) => Numbers::Wide(array.values()),
            _ => unreachable!("sums take numbers"),
        });
        let numbers: Vec<_> = numbers.collect();
        match self.groups {
            1 => self.table.update_one(0, &numbers),
            _ => self.table.update(groups, &numbers),
        }
    }

    fn merge(&mut self, groups: &[u32], others: &States) -> Result<()> {
        self.table.merge(groups, others.summaries()?);
        Ok(())
    }

    fn bytes(&self) -> usize {
        self.table.bytes()
    }

    fn into_states(self: Box<Self>) -> States {
        States::new(self.form, self.table.into_summaries())
    }
}

impl Answering for ExactSum {
    fn answers(sums: &[Self], function: &Function, types: &[Type]) -> Result<Column> {
        sum_answers(sums.iter(), function, types[0])
    }
}

fn sum_answers<'a>(
    sums: impl Iterator<Item = &'a ExactSum>,
    function: &Function,
    ty: Type,
) -> Result<Column> {
    Ok(match function {
        Function::Count => Column::Int(
            sums.map(|sum| sum.count() as i64)
                .collect::<Vec<_>>()
                .into(),
        ),
        Function::Avg => Column::Float(sums.map(|sum| sum.mean(ty.scale().into())).collect()),
        _ if ty == Type::Float => Column::Float(sums.map(ExactSum::sum).collect()),
        _ => {
            let totals = sums.map(ExactSum::integer_sum).collect::<Result<_, _>>();
            Column::Wide(totals.map_err(|overflow| Error::Value(overflow.to_string()))?).narrow()
        }
    })
}

impl Answering for ExactVariance {
    fn answers(states: &[Self], function: &Function, types: &[Type]) -> Result<Column> {
        let answer = match function {
            Function::VarSamp => Self::var_samp,
            Function::VarPop => Self::var_pop,
            Function::StddevSamp => Self::stddev_samp,
            Function::StddevPop => Self::stddev_pop,
            _ => return sum_answers(states.iter().map(Self::total), function, types[0]),
        };
        Ok(Column::Float(
            states
                .iter()
                .map(|state| answer(state, types[0].scale().into()))
                .collect(),
        ))
    }
}

impl Answering for ExactCovariance {
    fn answers(states: &[Self], function: &Function, types: &[Type]) -> Result<Column> {
        let scales = (types[0].scale().into(), types[1].scale().into());
        let answer = |state: &Self| match function {
            Function::CovarSamp => state.covar_samp(scales.0, scales.1),
            Function::CovarPop => state.covar_pop(scales.0, scales.1),
            _ => state.corr(),
        };
        Ok(Column::Float(states.iter().map(answer).collect()))
    }
}
