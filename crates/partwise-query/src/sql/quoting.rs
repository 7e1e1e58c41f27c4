//! Spells names and text so that SQL reads them back.

use sqlparser::keywords::{Keyword, RESERVED_FOR_COLUMN_ALIAS, RESERVED_FOR_IDENTIFIER};
use sqlparser::tokenizer::Token;

/// Words that the parser does not reserve, and that are still no column within an expression.
const SPECIAL: &[Keyword] = {
    use Keyword::*;
    &[
        NULL,
        TRUE,
        FALSE,
        NOT,
        CASE,
        CURRENT_DATE,
        CURRENT_TIME,
        CURRENT_TIMESTAMP,
        LOCALTIME,
        LOCALTIMESTAMP,
        ALL,
        DISTINCT,
    ]
};

/// A name in double quotes.
pub fn quote_name(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// Text in single quotes.
pub fn quote_text(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

/// A name, in double quotes unless it is a plain word with no meaning of its own.
pub(crate) fn identifier(name: &str) -> String {
    let is_word = name.starts_with(|first: char| !first.is_numeric())
        && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    let reserved = [RESERVED_FOR_COLUMN_ALIAS, RESERVED_FOR_IDENTIFIER, SPECIAL];
    let is_reserved = matches!(Token::make_keyword(name), Token::Word(word) if reserved.iter().any(|words| words.contains(&word.keyword)));
    // `x ISNULL` is spelt out before the parser sees it.
    match is_word && !is_reserved && !name.eq_ignore_ascii_case("isnull") {
        true => name.into(),
        false => quote_name(name),
    }
}

#[cfg(test)]
mod tests {
    use super::identifier;
    use crate::expr::Expr;
    use crate::{Field, Schema, Type, sql};

    #[test]
    fn a_column_named_as_any_keyword_reads_back() {
        let is_misread = |name: &&&str| {
            let schema = Schema::from_iter([Field::new(**name, Type::Int)]);
            let spelt = identifier(name);
            let read = sql::expression(&format!("coalesce({spelt}, {spelt})"), &schema);
            !read.is_ok_and(|read| read.arguments == vec![Expr::column(0, Type::Int); 2])
        };
        let keywords = sqlparser::keywords::ALL_KEYWORDS.iter().chain(&["isnull"]);
        assert_eq!(Vec::from_iter(keywords.filter(is_misread)), [&""; 0]);
    }
}
