//! Keeps passwords out of whatever is shown or saved.

const HIDDEN: &str = "***";

/// `text` with `***` for the password of each URL or connection string in it.
///
/// People leave `@`, `/`, `&` and spaces in passwords unescaped, so in doubt more of the line goes
/// than the password. The result is for reading, and no longer names the same location.
///
/// ```
/// use partwise_query::text::without_passwords;
///
/// assert_eq!(without_passwords("postgres://me:s3cret@db/x"), "postgres://me:***@db/x");
/// ```
pub fn without_passwords(text: &str) -> String {
    text.split_inclusive('\n').map(hide_in_line).collect()
}

fn hide_in_line(line: &str) -> String {
    let folded = line.to_ascii_lowercase();
    let mut secrets = Vec::new();
    // A slash may have been forgotten, or dropped by whatever took the URL for a path.
    let marks = ["://", "postgres:/", "postgresql:/"].into_iter();
    let user = marks
        .filter_map(|mark| Some(folded.find(mark)? + mark.len()))
        .min();
    if let Some(user) = user
        && let Some(end) = line[user..].rfind('@').map(|at| user + at)
        && let Some(colon) = line[user..end].find(':')
    {
        secrets.push(user + colon + 1..end);
    }
    if user.is_some() || folded.contains("host=") || folded.contains("dbname=") {
        for (at, key) in folded.match_indices("password=") {
            let start = at + key.len();
            let end = folded[start..].find("&table=");
            let end = end.map_or(line.trim_end_matches('\n').len(), |length| start + length);
            secrets.push(start..end);
        }
    }
    secrets.sort_by_key(|secret| secret.start);

    let (mut shown, mut done) = (String::new(), 0);
    for secret in secrets {
        if secret.start > done {
            shown.extend([&line[done..secret.start], HIDDEN]);
        }
        done = done.max(secret.end);
    }
    shown + &line[done..]
}

#[cfg(test)]
mod tests {
    use super::without_passwords;

    #[test]
    fn passwords_are_hidden_however_they_are_written() {
        for (text, shown) in [
            (
                "no postgres://me:s3cret@db/x here",
                "no postgres://me:***@db/x here",
            ),
            (
                "postgres://me:a b/@c@db:5432/x",
                "postgres://me:***@db:5432/x",
            ),
            (
                "postgres://db/x?password=a&b&table=t",
                "postgres://db/x?password=***&table=t",
            ),
            (
                "postgres://db:1/x?password=a@b\nnext",
                "postgres://db:***\nnext",
            ),
            ("postgres:/me:s3cret@db/x", "postgres:/me:***@db/x"),
            ("host=db Password=s3cret", "host=db Password=***"),
        ] {
            assert_eq!(without_passwords(text), shown);
        }
    }

    #[test]
    fn other_text_stays() {
        for text in [
            "postgres://me@db:5432/x",
            "WHERE password='' AND mail = 'a:b@c'",
        ] {
            assert_eq!(without_passwords(text), text);
        }
    }
}
