//! The select list, with each `*` written out.

use sqlparser::ast;
use sqlparser::tokenizer::Span;

use super::fault::{Bind, Fault, start};
use super::scope::{Form, Item, Scope};

impl<'a> Scope<'a, '_> {
    /// Fills in the items. An empty list stands for `*`.
    pub(super) fn expand(&mut self, list: &'a [ast::SelectItem]) -> Bind<()> {
        if list.is_empty() {
            self.items = self.all_columns(Span::empty())?;
        }
        for item in list {
            match item {
                ast::SelectItem::UnnamedExpr(expr) => self.items.push(written(expr, None)),
                ast::SelectItem::ExprWithAlias { expr, alias } => {
                    self.items.push(written(expr, Some(alias)));
                }
                ast::SelectItem::Wildcard(options) => self.star(options)?,
                ast::SelectItem::QualifiedWildcard(
                    ast::SelectItemQualifiedWildcardKind::ObjectName(table),
                    options,
                ) => {
                    self.check_table_name(single(table)?)?;
                    self.star(options)?;
                }
                _ => return Err("this form of select item is not supported".into()),
            }
        }
        if self.items.is_empty() {
            return Err("the query selects no column".into());
        }
        Ok(())
    }

    fn all_columns(&mut self, place: Span) -> Bind<Vec<Item<'a>>> {
        self.binder.count_terms(self.table.columns.len())?;
        let item = |column| Item {
            alias: None,
            form: Form::Column(column),
            place,
        };
        Ok((0..self.table.columns.len()).map(item).collect())
    }

    fn star(&mut self, options: &'a ast::WildcardAdditionalOptions) -> Bind<()> {
        let ast::WildcardAdditionalOptions {
            wildcard_token,
            opt_ilike,
            opt_exclude,
            opt_except,
            opt_replace,
            opt_rename,
            opt_alias,
        } = options;
        let place = wildcard_token.0.span;
        if opt_ilike.is_some() || opt_except.is_some() || opt_alias.is_some() {
            return Err(Fault::new(
                "* supports only EXCLUDE, REPLACE and RENAME",
                place,
            ));
        }
        let mut items: Vec<_> = self.all_columns(place)?.into_iter().map(Some).collect();
        let position = |name: &ast::Ident| {
            self.find_column(&name.value)
                .ok_or_else(|| self.no_such_column(name))
        };
        for replaced in opt_replace.iter().flat_map(|replace| &replace.items) {
            let ast::ReplaceSelectElement {
                expr,
                column_name,
                as_keyword: _,
            } = &**replaced;
            items[position(column_name)?] = Some(written(expr, Some(column_name)));
        }
        let renamed = match opt_rename {
            None => &[],
            Some(ast::RenameSelectItem::Single(one)) => std::slice::from_ref(one),
            Some(ast::RenameSelectItem::Multiple(several)) => &several[..],
        };
        for ast::IdentWithAlias { ident, alias } in renamed {
            if let Some(item) = &mut items[position(ident)?] {
                item.alias = Some(&alias.value);
            }
        }
        let excluded = match opt_exclude {
            None => &[],
            Some(ast::ExcludeSelectItem::Single(name)) => std::slice::from_ref(name),
            Some(ast::ExcludeSelectItem::Multiple(names)) => &names[..],
        };
        for name in excluded {
            items[position(single(name)?)?] = None;
        }
        self.items.extend(items.into_iter().flatten());
        Ok(())
    }
}

fn written<'a>(expr: &'a ast::Expr, alias: Option<&'a ast::Ident>) -> Item<'a> {
    Item {
        alias: alias.map(|alias| alias.value.as_str()),
        form: Form::Written(expr),
        place: start(expr),
    }
}

/// A name that must have no dots.
pub(super) fn single(name: &ast::ObjectName) -> Bind<&ast::Ident> {
    match &name.0[..] {
        [ast::ObjectNamePart::Identifier(name)] => Ok(name),
        _ => Err(Fault::new(
            format!("write {name} without a prefix"),
            ast::Spanned::span(name),
        )),
    }
}
