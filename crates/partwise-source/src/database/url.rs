//! The parameters at the end of a database's location.

use percent_encoding::percent_decode_str;

type Parameter = (&'static str, String);

/// Cuts `location` at the first `?` that one of `keys` follows, since a file's name or a password
/// may hold that character too. Gives what is before it, and the decoded parameters.
///
/// An error never repeats a part of the location, which may be a piece of a password.
pub(super) fn split_parameters<'a>(
    location: &'a str,
    keys: &[&'static str],
) -> Result<(&'a str, Vec<Parameter>), String> {
    let parameter = |text: &str| {
        let (key, value) = text.split_once('=')?;
        Some((*keys.iter().find(|known| **known == key)?, decoded(value)))
    };
    let mut marks = location.match_indices('?').map(|(at, _)| at);
    let Some(mark) = marks.find(|&at| parameter(&location[at + 1..]).is_some()) else {
        return Ok((location, Vec::new()));
    };
    let written = location[mark + 1..]
        .split('&')
        .filter(|text| !text.is_empty());
    match written.map(parameter).collect() {
        Some(parameters) => Ok((&location[..mark], parameters)),
        None => Err(format!(
            "the location has an unknown parameter; the known ones are {}, and a & within a value \
             is written %26",
            keys.join(", ")
        )),
    }
}

pub(super) fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}
