//! Finds what in a summary answers each state that a query needs.

use partwise_query::aggregate::{Grouping, Kind, Recipe, State};
use partwise_query::expr::{Expr, Op};

use super::buckets;
use crate::{Chunk, Shape};

/// How a query's groupings are filled from the saved ones.
pub(super) struct Feeds {
    /// The different ways in which saved groups are chosen and regrouped.
    pub(super) views: Vec<View>,
    /// The view that has every row that passes the query's `WHERE`.
    pub(super) matches: usize,
    /// For each of the query's groupings, a feed for each state, and perhaps one without.
    pub(super) targets: Vec<Vec<Feed>>,
}

/// Some groups of a saved grouping, under new keys. Its expressions read the saved keys.
#[derive(PartialEq)]
pub(super) struct View {
    pub(super) source: usize,
    pub(super) conditions: Vec<Expr>,
    pub(super) keys: Vec<Expr>,
}

pub(super) struct Feed {
    pub(super) view: usize,
    /// The keys and the state, over columns that hold the keys and then the state's arguments.
    pub(super) grouping: Grouping,
    pub(super) way: Way,
}

pub(super) enum Way {
    /// Only makes sure that the groups exist.
    Keys,
    /// From the saved state at this position.
    Saved(usize),
    /// From these functions of the saved keys, each as often as its group has rows.
    Weighted(Vec<Expr>),
}

impl Feeds {
    /// `own` turns the query's expressions into ones over the columns of `shape`. Fails with the
    /// words for what cannot be given.
    pub(super) fn new(
        shape: &Shape,
        filters: &[Expr],
        wanted: &Recipe,
        own: &dyn Fn(&Expr) -> Expr,
    ) -> Result<Self, String> {
        let all = |exprs: &[Expr]| exprs.iter().map(own).collect::<Vec<_>>();
        let mut feeds = Self {
            views: Vec::new(),
            matches: 0,
            targets: Vec::new(),
        };
        for (position, grouping) in wanted.groupings.iter().enumerate() {
            let need = Need {
                shape,
                keys: all(&grouping.keys),
                conditions: [all(filters), all(&grouping.filters)].concat(),
            };
            let Some((groups, _)) = need.weighted(&[], None) else {
                return Err(need.what_is_missing(position > 0));
            };
            let groups = feeds.number_of(groups);
            if position == 0 {
                feeds.matches = groups;
            }
            let mut target = Vec::new();
            for state in &grouping.states {
                let state = State {
                    kind: state.kind,
                    arguments: all(&state.arguments),
                    filter: state.filter.as_ref().map(own),
                };
                let found = (need.saved(&state))
                    .or_else(|| need.weighted(&state.arguments, state.filter.as_ref()));
                let (view, way) = found.ok_or_else(|| shape.state_name(&state))?;
                target.push(need.feed(feeds.number_of(view), Some(&state), way));
            }
            if target.iter().all(|feed| feed.view != groups) {
                target.push(need.feed(groups, None, Way::Keys));
            }
            feeds.targets.push(target);
        }
        Ok(feeds)
    }

    fn number_of(&mut self, view: View) -> usize {
        let known = self.views.iter().position(|known| *known == view);
        known.unwrap_or_else(|| {
            self.views.push(view);
            self.views.len() - 1
        })
    }

    /// About how much of `chunk` is read, if any.
    pub(super) fn bytes_used(&self, chunk: &Chunk) -> Option<u64> {
        let is_read = |view: &View| view.source == chunk.grouping;
        let feeds = self.targets.iter().flatten();
        let states = feeds.filter_map(|feed| match feed.way {
            Way::Saved(state) if is_read(&self.views[feed.view]) => chunk.bytes.get(1 + state),
            _ => None,
        });
        let bytes = chunk.bytes.first().into_iter().chain(states);
        self.views.iter().any(is_read).then(|| bytes.sum())
    }
}

/// One grouping of the query, over the summary's columns.
struct Need<'a> {
    shape: &'a Shape,
    keys: Vec<Expr>,
    conditions: Vec<Expr>,
}

impl Need<'_> {
    /// A saved state that covers `wanted`. What the wanted filter adds must be about keys.
    fn saved(&self, wanted: &State) -> Option<(View, Way)> {
        let asked = terms(&wanted.filter);
        let states = self.shape.recipe().groupings[0].states.iter();
        states.enumerate().find_map(|(position, saved)| {
            let applied = terms(&saved.filter);
            (saved.kind.covers(wanted.kind)
                && saved.arguments == wanted.arguments
                && applied.iter().all(|term| asked.contains(term)))
            .then_some(())?;
            let rest = asked.iter().filter(|term| !applied.contains(term));
            let view = self.view(0, self.conditions.iter().chain(rest.copied()))?;
            Some((view, Way::Saved(position)))
        })
    }

    /// A saved grouping that has all the rows wanted, and `arguments` among its keys.
    fn weighted(&self, arguments: &[Expr], filter: Option<&Expr>) -> Option<(View, Way)> {
        let asked = terms(self.conditions.iter().chain(filter));
        let groupings = self.shape.recipe().groupings.iter();
        groupings.enumerate().find_map(|(source, saved)| {
            let applied = terms(&saved.filters);
            let needs_value = |value: &Expr| {
                let mut users = asked.iter().copied().chain(arguments);
                users.any(|user| is_null_without(user, value))
            };
            let is_implied = |term: &&Expr| {
                asked.contains(term) || demanded_value(term).is_some_and(needs_value)
            };
            applied.iter().all(is_implied).then_some(())?;
            let rest = asked.iter().filter(|term| !applied.contains(term));
            let view = self.view(source, rest.copied())?;
            Some((view, Way::Weighted(over(arguments, &saved.keys)?)))
        })
    }

    fn view<'e>(&self, source: usize, conditions: impl Iterator<Item = &'e Expr>) -> Option<View> {
        let keys = &self.shape.recipe().groupings[source].keys;
        let conditions = conditions.filter(|condition| !self.shape.filters().contains(condition));
        Some(View {
            source,
            conditions: over(conditions, keys)?,
            keys: over(&self.keys, keys)?,
        })
    }

    fn feed(&self, view: usize, state: Option<&State>, way: Way) -> Feed {
        let arguments = state.iter().flat_map(|state| &state.arguments);
        let columns = self.keys.iter().chain(arguments).enumerate();
        let mut keys: Vec<_> = columns.map(|(at, it)| Expr::column(at, it.ty)).collect();
        let arguments = keys.split_off(self.keys.len());
        let state = state.map(|state| State {
            kind: state.kind,
            arguments,
            filter: None,
        });
        let grouping = Grouping {
            keys,
            states: state.into_iter().collect(),
            filters: Vec::new(),
            ranks: false,
        };
        Feed {
            view,
            grouping,
            way,
        }
    }

    fn what_is_missing(&self, needs_values: bool) -> String {
        let saved = &self.shape.recipe().groupings[0].keys;
        let is_lost = |expr: &&Expr| over([*expr], saved).is_none();
        let sql = |expr: &Expr| expr.sql(self.shape.columns());
        let mut conditions = self.conditions.iter();
        let condition = conditions.find(|it| !self.shape.filters().contains(it) && is_lost(it));
        match (self.keys.iter().rfind(is_lost), condition) {
            (Some(key), _) if needs_values => {
                format!("exact distinct counts, quantiles or modes of {}", sql(key))
            }
            (Some(key), _) => format!("groups by {}", sql(key)),
            (None, condition) => {
                format!("the rows where {}", condition.map(sql).unwrap_or_default())
            }
        }
    }
}

impl Feed {
    pub(super) fn kind(&self) -> Kind {
        self.grouping.states[0].kind
    }
}

/// The conditions, with each `AND` taken apart.
fn terms<'e>(conditions: impl IntoIterator<Item = &'e Expr>) -> Vec<&'e Expr> {
    let mut found = Vec::new();
    for condition in conditions {
        match condition.op {
            Op::And => found.extend(terms(&condition.arguments[..])),
            _ => found.push(condition),
        }
    }
    found
}

/// The `x` of `x IS NOT NULL`.
fn demanded_value(condition: &Expr) -> Option<&Expr> {
    match (&condition.op, &condition.arguments[..]) {
        (Op::Not, [test]) if test.op == Op::IsNull => test.arguments.first(),
        _ => None,
    }
}

/// Whether `expr` is sure to be NULL where `value` is.
fn is_null_without(expr: &Expr, value: &Expr) -> bool {
    use Op::*;
    let passes_null = matches!(
        expr.op,
        Compare(_) | Not | In(_) | Cast | Arithmetic(_) | Round(..) | Math(_)
    );
    expr == value || passes_null && expr.arguments.iter().any(|it| is_null_without(it, value))
}

/// `exprs` over a batch of `keys`, if they follow from those.
fn over<'e>(exprs: impl IntoIterator<Item = &'e Expr>, keys: &[Expr]) -> Option<Vec<Expr>> {
    let rewrite = |expr: &Expr| {
        let mut follows = true;
        let rewritten = expr.rewrite(&mut |node| {
            if let Some(position) = keys.iter().position(|key| key == node) {
                return Some(Expr::column(position, node.ty));
            }
            follows &= !matches!(node.op, Op::Column(_));
            (keys.iter().enumerate()).find_map(|(at, key)| buckets::from_bucket(node, key, at))
        });
        follows.then_some(rewritten)
    };
    exprs.into_iter().map(rewrite).collect()
}
