//! `LIKE` patterns, matched without backtracking.

use memchr::memmem::Finder;

/// A pattern, cut at each `%`.
pub(super) struct Pattern {
    segments: Vec<Segment>,
}

enum Segment {
    Plain(Box<Finder<'static>>),
    /// `None` stands for any one character.
    Wild(Vec<Option<char>>),
}

impl Pattern {
    /// The error says what is wrong with the pattern.
    pub(super) fn new(pattern: &str, escape: &str) -> Result<Self, &'static str> {
        if escape.chars().count() > 1 {
            return Err("has an escape of more than one character");
        }
        let (mut segments, mut current) = (Vec::new(), Vec::new());
        let mut characters = pattern.chars();
        while let Some(character) = characters.next() {
            match character {
                _ if escape.starts_with(character) => {
                    current.push(Some(characters.next().ok_or("ends with its escape")?));
                }
                '%' => segments.push(Segment::new(std::mem::take(&mut current))),
                '_' => current.push(None),
                _ => current.push(Some(character)),
            }
        }
        segments.push(Segment::new(current));
        Ok(Self { segments })
    }

    pub(super) fn matches(&self, text: &str) -> bool {
        let rest = self.segments[0].strip_prefix(text);
        let [_, middle @ .., last] = &self.segments[..] else {
            return rest == Some("");
        };
        // The earliest match of each segment leaves the most room for those after it.
        let rest = rest.and_then(|rest| middle.iter().try_fold(rest, |rest, s| s.skip_past(rest)));
        rest.is_some_and(|rest| last.ends(rest))
    }
}

impl Segment {
    fn new(characters: Vec<Option<char>>) -> Self {
        match characters.iter().copied().collect::<Option<String>>() {
            Some(plain) => Self::Plain(Box::new(Finder::new(&plain).into_owned())),
            None => Self::Wild(characters),
        }
    }

    fn strip_prefix<'a>(&self, text: &'a str) -> Option<&'a str> {
        match self {
            Self::Plain(plain) => {
                let starts = text.as_bytes().starts_with(plain.needle());
                starts.then(|| &text[plain.needle().len()..])
            }
            Self::Wild(wanted) => {
                let mut rest = text.chars();
                all_match(wanted.iter(), &mut rest).then_some(rest.as_str())
            }
        }
    }

    fn skip_past<'a>(&self, text: &'a str) -> Option<&'a str> {
        match self {
            Self::Plain(plain) => {
                Some(&text[plain.find(text.as_bytes())? + plain.needle().len()..])
            }
            Self::Wild(_) => text
                .char_indices()
                .find_map(|(at, _)| self.strip_prefix(&text[at..])),
        }
    }

    fn ends(&self, text: &str) -> bool {
        match self {
            Self::Plain(plain) => text.as_bytes().ends_with(plain.needle()),
            Self::Wild(wanted) => all_match(wanted.iter().rev(), &mut text.chars().rev()),
        }
    }
}

fn all_match<'a>(
    mut wanted: impl Iterator<Item = &'a Option<char>>,
    found: &mut impl Iterator<Item = char>,
) -> bool {
    wanted.all(|wanted| {
        let found = found.next();
        found.is_some() && (wanted.is_none() || *wanted == found)
    })
}
