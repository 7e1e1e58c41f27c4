//! From text to a syntax tree, within the limits of length and nesting.

use std::any::TypeId;

use sqlparser::ast;
use sqlparser::dialect::{Dialect, DuckDbDialect, Precedence};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Location, Span, Token, TokenWithSpan, Tokenizer, Whitespace};

use super::fault::{Bind, Fault};
use super::{MAX_LENGTH, MAX_NESTING};
use crate::Result;
use crate::text::without_passwords;

/// Stack for parsing and checking at the deepest nesting allowed, in an unoptimised build.
const STACK: usize = 64 << 20;
/// A chain of operators parses into a tree as deep as it is long, which is dropped recursively.
const STACK_PER_TOKEN: usize = 256;

/// The keywords of a query, for pointing at clauses whose place the syntax tree does not keep.
pub(super) struct Text {
    keywords: Vec<(Keyword, Span)>,
}

impl Text {
    /// Refuses the first of `clauses` that is present. Each is named by the keyword it starts with.
    pub(super) fn refuse(&self, clauses: &[(bool, &str)], after: Span) -> Bind<()> {
        match clauses.iter().find(|(present, _)| *present) {
            Some((_, name)) => {
                let problem = format!("{name} is not supported");
                Err(Fault::new(problem, self.find(name, after)))
            }
            None => Ok(()),
        }
    }

    /// The first place from `after` on of the first word of `words`, or else `after`.
    pub(super) fn find(&self, words: &str, after: Span) -> Span {
        let Token::Word(word) =
            Token::make_keyword(words.split([' ', ',']).next().unwrap_or(words))
        else {
            return after;
        };
        let mut later = self
            .keywords
            .iter()
            .filter(|(_, at)| at.start >= after.start);
        let found = later.find(|(keyword, _)| *keyword == word.keyword);
        found.map_or(after, |(_, span)| *span)
    }
}

/// Parses all of `sql` with `parse`, and hands the tree to `check` on a stack that can hold it.
pub(super) fn with_parsed<Tree, T>(
    sql: &str,
    parse: fn(&mut Parser) -> Bind<Tree>,
    check: impl FnOnce(&Tree, &Text) -> Bind<T>,
) -> Result<T> {
    let sql = sql.strip_prefix('\u{feff}').unwrap_or(sql);
    let run = || {
        let tokens = tokenize(sql)?;
        let keyword = |token: &TokenWithSpan| match &token.token {
            Token::Word(word) if word.keyword != Keyword::NoKeyword => {
                Some((word.keyword, token.span))
            }
            _ => None,
        };
        let keywords = tokens.iter().filter_map(keyword).collect();
        let end = tokens
            .last()
            .map_or(Location::empty(), |last| last.span.end);
        stacker::grow(STACK + STACK_PER_TOKEN * tokens.len(), || {
            let mut parser = Parser::new(&Spelling)
                .with_recursion_limit(4 * MAX_NESTING)
                .with_tokens_with_locations(tokens);
            let tree = parse(&mut parser).map_err(|fault| fault.at(Span::new(end, end)))?;
            let mut ended = false;
            while parser.consume_token(&Token::SemiColon) {
                ended = true;
            }
            let TokenWithSpan { token, span } = parser.next_token();
            match token {
                Token::EOF => check(&tree, &Text { keywords }),
                _ if ended => Err(Fault::new("give one query at a time", span)),
                _ => Err(Fault::new(
                    format!("syntax error: did not expect {token}"),
                    span,
                )),
            }
        })
    };
    run().map_err(|fault| fault.into_error(sql))
}

pub(super) fn query(parser: &mut Parser) -> Bind<Box<ast::Query>> {
    let TokenWithSpan { token, span } = parser.peek_token();
    let starts = [Keyword::SELECT, Keyword::WITH, Keyword::FROM];
    if token != Token::LParen && parser.peek_one_of_keywords(&starts).is_none() {
        return Err(Fault::new("a query starts with SELECT, WITH or FROM", span));
    }
    parser.parse_query().map_err(syntax_error)
}

pub(super) fn expression(parser: &mut Parser) -> Bind<ast::Expr> {
    parser.parse_expr().map_err(syntax_error)
}

/// `sql` with the same meaning, and without the passwords of URLs in its comments.
pub fn without_commented_passwords(sql: &str) -> String {
    let tokens = Tokenizer::new(&Spelling, sql)
        .tokenize()
        .unwrap_or_default();
    tokens.iter().fold(sql.into(), |sql, token| match token {
        Token::Whitespace(
            comment @ (Whitespace::SingleLineComment { comment: words, .. }
            | Whitespace::MultiLineComment(words)),
        ) => {
            let written = comment.to_string();
            sql.replace(&written, &written.replace(words, &without_passwords(words)))
        }
        _ => sql,
    })
}

/// The tokens of `sql`, without spaces and comments.
fn tokenize(sql: &str) -> Bind<Vec<TokenWithSpan>> {
    if sql.len() > MAX_LENGTH {
        return Err(format!("the query is longer than {} MiB", MAX_LENGTH >> 20).into());
    }
    let all = Tokenizer::new(&Spelling, sql).tokenize_with_location();
    let all = all.map_err(|error| syntax_error(error.into()))?;
    let mut tokens: Vec<TokenWithSpan> = Vec::new();
    // Past its own limit the parser would take CASE for a name, and report what follows.
    let (mut nesting, mut open_cases) = (0_usize, 0_usize);
    for next in all {
        match (&next.token, tokens.last_mut()) {
            (Token::Whitespace(_), _) => continue,
            (Token::Mul, Some(last))
                if last.token == Token::Mul && last.span.end == next.span.start =>
            {
                last.token = Token::Caret;
                continue;
            }
            (Token::Char('‘' | '’' | '“' | '”'), _) => {
                let problem = "use straight quotes: 'text' for values, \"name\" for columns";
                return Err(Fault::new(problem, next.span));
            }
            (Token::Word(word), _) if word.keyword == Keyword::CASE => {
                open_cases += 1;
                if open_cases > MAX_NESTING {
                    return Err(too_deep().at(next.span));
                }
            }
            (Token::Word(word), _) if word.keyword == Keyword::END => {
                open_cases = open_cases.saturating_sub(1);
            }
            (Token::LParen | Token::LBracket, _) if nesting == MAX_NESTING => {
                return Err(too_deep().at(next.span));
            }
            (Token::LParen | Token::LBracket, _) => nesting += 1,
            (Token::RParen | Token::RBracket, _) => nesting = nesting.saturating_sub(1),
            _ => {}
        }
        tokens.push(next);
    }
    Ok(spelt_out(&tokens))
}

/// `tokens` with the words that DuckDB lets one leave out, and that the parser needs.
fn spelt_out(tokens: &[TokenWithSpan]) -> Vec<TokenWithSpan> {
    let is = |token: Option<&TokenWithSpan>, spelling: &str| match token.map(|it| &it.token) {
        Some(Token::Word(word)) => {
            word.quote_style.is_none() && word.value.eq_ignore_ascii_case(spelling)
        }
        Some(Token::LParen) => spelling == "(",
        Some(Token::RParen) => spelling == ")",
        _ => false,
    };
    let mut all = Vec::with_capacity(tokens.len());
    // For the text and each open bracket: how its query starts. `FROM` means no `SELECT` so far.
    let mut starts: Vec<Option<&TokenWithSpan>> = vec![None];
    for (at, token) in tokens.iter().enumerate() {
        let near = |offset| tokens.get(at.checked_add_signed(offset)?);
        let keyword = |word| TokenWithSpan::new(Token::make_keyword(word), token.span);
        let starts_clause = ["WHERE", "HAVING", "QUALIFY"]
            .iter()
            .any(|word| is(near(0), word))
            || is(near(0), "GROUP") && is(near(1), "BY");
        match (&token.token, starts.last_mut()) {
            (Token::LParen, _) => starts.push(None),
            (Token::RParen, _) => drop(starts.pop()),
            (_, Some(start)) if is(near(0), "SELECT") => *start = Some(token),
            (_, Some(start @ None)) if is(near(0), "FROM") => *start = Some(token),
            (_, Some(Some(start))) if starts_clause && is(Some(start), "FROM") => {
                let list = [Token::make_keyword("SELECT"), Token::Mul];
                all.extend(list.map(|word| TokenWithSpan::new(word, start.span)));
                *start = token;
            }
            _ => {}
        }
        if is(near(0), "ISNULL") && !is(near(-1), "AS") && !is(near(1), "(") {
            all.extend(["IS", "NULL"].map(keyword));
            continue;
        }
        all.push(token.clone());
        if is(near(0), "(") && is(near(-1), "FILTER") && is(near(-2), ")") && !is(near(1), "WHERE")
        {
            all.push(keyword("WHERE"));
        }
    }
    all
}

pub(super) fn too_deep() -> Fault {
    format!("the query nests more than {MAX_NESTING} levels deep").into()
}

fn syntax_error(error: ParserError) -> Fault {
    let (ParserError::ParserError(message) | ParserError::TokenizerError(message)) = error else {
        return too_deep();
    };
    // The parser gives the place only as the end of its message.
    let located = message.rsplit_once(" at Line: ").and_then(|(what, place)| {
        let (line, column) = place.split_once(", Column: ")?;
        Some((
            what,
            Location::new(line.parse().ok()?, column.parse().ok()?),
        ))
    });
    let (what, place) = located.unwrap_or((&message, Location::empty()));
    let what = what.replacen("Expected: ", "expected ", 1);
    let what = what
        .replace("found: EOF", "found the end")
        .replacen("found: ", "found ", 1);
    Fault::new(format!("syntax error: {what}"), Span::new(place, place))
}

/// DuckDB's dialect, with DuckDB's precedence for `||`, `^` and signs, which the parser's lacks.
#[derive(Debug)]
struct Spelling;

/// Between multiplication and `::`.
const POWER: u8 = 45;

macro_rules! supports {
    ($($feature:ident),*) => { $(fn $feature(&self) -> bool { true })* };
}

impl Dialect for Spelling {
    supports!(
        allow_extract_single_quotes,
        allow_extract_custom,
        supports_bitwise_shift_operators,
        supports_cte_materialization,
        supports_comma_separated_trim,
        supports_filter_during_aggregation,
        supports_from_first_select,
        supports_group_by_expr,
        supports_named_fn_args_with_assignment_operator,
        supports_nested_comments,
        supports_notnull_operator,
        supports_numeric_literal_underscores,
        supports_order_by_all,
        supports_select_wildcard_exclude,
        supports_select_wildcard_rename,
        supports_select_wildcard_replace,
        supports_trailing_commas
    );

    fn dialect(&self) -> TypeId {
        TypeId::of::<DuckDbDialect>()
    }

    // Without `AS`, a quoted word after a value is more likely a forgotten comma or operator.
    fn supports_string_literal_column_alias(&self, explicit: bool) -> bool {
        explicit
    }

    fn is_identifier_start(&self, character: char) -> bool {
        character.is_alphabetic() || character == '_'
    }

    fn is_identifier_part(&self, character: char) -> bool {
        character.is_alphanumeric() || matches!(character, '_' | '$')
    }

    fn get_next_precedence(&self, parser: &Parser) -> Option<Result<u8, ParserError>> {
        match parser.peek_token_ref().token {
            Token::StringConcat => Some(Ok(self.prec_value(Precedence::PgOther))),
            Token::Caret => Some(Ok(POWER)),
            _ => None,
        }
    }

    fn parse_prefix(&self, parser: &mut Parser) -> Option<Result<ast::Expr, ParserError>> {
        parser.consume_token(&Token::Minus).then(|| {
            let expr = Box::new(parser.parse_subexpr(POWER)?);
            let op = ast::UnaryOperator::Minus;
            Ok(ast::Expr::UnaryOp { op, expr })
        })
    }
}
