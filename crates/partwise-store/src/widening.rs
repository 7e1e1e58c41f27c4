//! Whether partials made over narrow types are those that wider types would have given.

use partwise_query::aggregate::{Grouping, Kind, State};
use partwise_query::expr::{Expr, Op};
use partwise_query::{Column, Type};

use crate::Shape;

impl Shape {
    /// Whether partials of this shape can stand for those of `wide`, the same query over other
    /// columns. `sum(x)` of integers can for floats; `sum(x // 2)`, or numbers for text, cannot.
    pub fn widens_to(&self, wide: &Self) -> bool {
        let alike = |narrow: &Grouping, wide: &Grouping| {
            narrow.keys.len() == wide.keys.len()
                && all_pairs(&narrow.states, &wide.states, state_widens)
        };
        let inputs = [self, wide].map(|shape| shape.inputs().collect::<Vec<_>>());
        self.filters().len() == wide.filters().len()
            && all_pairs(&self.recipe().groupings, &wide.recipe().groupings, alike)
            && all_pairs(&inputs[0], &inputs[1], |ours, theirs| {
                keeps_values(ours.ty, theirs.ty) && self.means_the_same(ours, wide, theirs)
            })
    }

    /// Whether `ours` has on every row the value of `theirs`, an expression of `wide`.
    fn means_the_same(&self, ours: &Expr, wide: &Self, theirs: &Expr) -> bool {
        let (ours, theirs) = (before_widening(ours), before_widening(theirs));
        match (&ours.op, &theirs.op) {
            (Op::Column(own), Op::Column(other)) => {
                wide.columns().find(&self.columns().fields[*own].name) == Some(*other)
                    && keeps_values(ours.ty, theirs.ty)
            }
            (Op::Literal(own), Op::Literal(other)) => {
                let widened = || Column::from_values(ours.ty, [own]).widen_to(ours.ty, theirs.ty);
                ours.ty.widen(theirs.ty) == Some(theirs.ty)
                    && widened().is_ok_and(|own| own.value(0) == *other)
            }
            (own, other) => {
                let ignores_types = ignores_types(own);
                own == other
                    && (ignores_types || ours.ty == theirs.ty)
                    && all_pairs(&ours.arguments, &theirs.arguments, |ours, theirs| {
                        (ignores_types || ours.ty == theirs.ty)
                            && self.means_the_same(ours, wide, theirs)
                    })
            }
        }
    }
}

fn all_pairs<T>(ours: &[T], theirs: &[T], agree: impl Fn(&T, &T) -> bool) -> bool {
    ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(a, b)| agree(a, b))
}

/// Whether values of one type mean the same in the other. 0.1 as a float is not the decimal 0.1.
fn keeps_values(narrow: Type, wide: Type) -> bool {
    narrow.widen(wide) == Some(wide) && (wide != Type::Float || narrow.scale() == 0)
}

fn before_widening(mut expr: &Expr) -> &Expr {
    while expr.op == Op::Cast && keeps_values(expr.arguments[0].ty, expr.ty) {
        expr = &expr.arguments[0];
    }
    expr
}

/// Whether the operation only compares and chooses.
fn ignores_types(op: &Op) -> bool {
    use Op::*;
    matches!(
        op,
        Compare(_) | IsNull | NotDistinct | Case | Coalesce | Greatest | Least
    )
}

fn state_widens(narrow: &State, wide: &State) -> bool {
    let has_no_values = narrow.arguments.iter().any(|it| it.ty == Type::Null);
    let holds_the_same = |ours: &Expr, theirs: &Expr| match narrow.kind {
        _ if has_no_values || ours.ty == theirs.ty => true,
        // Equal values hash equally whatever their type.
        Kind::Count | Kind::Min | Kind::Max | Kind::DistinctCount(_) | Kind::CountMin => true,
        Kind::Sum | Kind::Variance | Kind::Covariance => ours.ty.scale() == theirs.ty.scale(),
        Kind::Quantiles => ours.ty.is_number(),
        Kind::ArgMin | Kind::ArgMax | Kind::TopK(_) => false,
    };
    narrow.kind == wide.kind
        && narrow.filter.is_some() == wide.filter.is_some()
        && all_pairs(&narrow.arguments, &wide.arguments, holds_the_same)
}
