//! Dates and timestamps as programs write them, eight bytes at a time.
//!
//! These take a few of the spellings of [`time`](super::time), and give the same values.

pub(super) const SECOND: i64 = 1_000_000;
pub(super) const DAY: i64 = 86_400 * SECOND;

/// The last day read. Rows mostly come in order of time, and so have the day of the row before.
#[derive(Default)]
pub(crate) struct Days(Option<([u8; 10], i32)>);

impl Days {
    /// Days since 1970, of `2024-01-31`.
    #[inline(always)]
    pub(crate) fn date(&mut self, text: &[u8]) -> Option<i32> {
        let text: &[u8; 10] = text.try_into().ok()?;
        if let Some((last, days)) = &self.0
            && last == text
        {
            return Some(*days);
        }
        let century = pairs(*text.first_chunk()?, b"0000-00-")?;
        let rest = pairs(*text.last_chunk()?, b"00-00-00")?;
        let days = epoch_days(100 * century(0) + rest(0), rest(3), rest(6))?;
        self.0 = Some((*text, days));
        Some(days)
    }

    /// Microseconds since 1970, of `2024-01-31 13:05:00` with perhaps a `T`, up to six places and a `Z`.
    #[inline(always)]
    pub(crate) fn timestamp(&mut self, text: &[u8]) -> Option<i64> {
        let text = text.strip_suffix(b"Z").unwrap_or(text);
        let (date, [b' ' | b'T', time @ ..]) = text.split_at_checked(10)? else {
            return None;
        };
        let (clock, fraction) = time.split_first_chunk()?;
        let clock = pairs(*clock, b"00:00:00")?;
        let micros = match fraction {
            [] => 0,
            [b'.', places @ ..] if (1..=6).contains(&places.len()) => {
                let bits = 8 * places.len();
                let digits = u64::from_le_bytes(*time.last_chunk()?) >> (64 - bits);
                let padded = digits | u64::from_le_bytes([b'0'; 8]) << bits;
                let places = pairs(padded.to_le_bytes(), b"00000000")?;
                places(0) * 10_000 + places(2) * 100 + places(4)
            }
            _ => return None,
        };
        ((clock(0) < 24) & (clock(3) < 60) & (clock(6) < 60)).then_some(())?;
        let seconds = clock(0) * 3600 + clock(3) * 60 + clock(6);
        Some(i64::from(self.date(date)?) * DAY + i64::from(seconds) * SECOND + i64::from(micros))
    }
}

/// If `bytes` look like `pattern`, in which `0` is any digit: the two-digit number at each place.
#[inline(always)]
fn pairs(bytes: [u8; 8], pattern: &[u8; 8]) -> Option<impl Fn(u32) -> u32 + use<>> {
    const EACH: u64 = u64::from_ne_bytes([1; 8]);
    let pattern = u64::from_le_bytes(*pattern);
    // The marks `-` and `:` have bit 3 set and `0` has not. A mark may be off by 0, a digit by 9.
    let headroom = 0x76 * EACH + 9 * (pattern >> 3 & EACH);
    let digits = u64::from_le_bytes(bytes) ^ pattern;
    ((digits | digits.wrapping_add(headroom)) & (0x80 * EACH) == 0).then_some(())?;
    let pairs = digits * 10 + (digits >> 8);
    Some(move |place: u32| (pairs >> (8 * place)) as u8 as u32)
}

/// Days since 1970, if the day exists. Calls into `chrono` for this were half of a date's time.
#[inline(always)]
pub(super) fn epoch_days(year: u32, month: u32, day: u32) -> Option<i32> {
    const STARTS: [u32; 13] = [0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365];
    let is_leap = year.is_multiple_of(4) & (!year.is_multiple_of(100) | year.is_multiple_of(400));
    let start_after =
        |months: u32| Some(STARTS.get(months as usize)? + u32::from(is_leap & (months >= 2)));
    let in_year = start_after(month.checked_sub(1)?)? + day.checked_sub(1)?;
    let leap_days = year.div_ceil(4) - year.div_ceil(100) + year.div_ceil(400);
    (in_year < start_after(month)?).then(|| (365 * year + leap_days + in_year) as i32 - 719_528)
}
