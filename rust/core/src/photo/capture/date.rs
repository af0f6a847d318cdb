//! Dates as photos' metadata writes them, to whatever precision they have.

const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const EARLIEST_YEAR: u32 = 1800;
/// Earlier dates were typed by someone who scanned a print, and not stamped by a camera.
const FIRST_DIGITAL_YEAR: u32 = 1995;
/// Days on which computers' and cameras' clocks start. The last is Unix's, west of Greenwich.
const EPOCHS: [[u32; 3]; 6] =
    [[1900, 1, 1], [1904, 1, 1], [1970, 1, 1], [1980, 1, 1], [2000, 1, 1], [1969, 12, 31]];
/// The time zone that is farthest from UTC.
const MAX_HOURS_FROM_UTC: f64 = 14.0;

/// A date by a local clock. Dates are equal if their clocks agree to the second.
#[derive(Debug, Clone)]
pub struct Date {
    /// The year, month, day, hour, minute and second, as far as they are known.
    parts: Vec<u32>,
    /// Of a second, such as `.25`, or empty.
    fraction: String,
    /// From UTC, such as `+02:00` or `Z`, or empty.
    offset: String,
}

impl PartialEq for Date {
    fn eq(&self, other: &Self) -> bool {
        self.parts == other.parts
    }
}

/// The numbers in a text, which may yet be impossible, and what follows its time of day.
#[derive(Default)]
struct UncheckedDate<'a> {
    day: Vec<u32>,
    time: Vec<u32>,
    rest: &'a str,
}

impl Date {
    /// Reads EXIF's `2019:07:14 09:30:00`, XMP's `2019-07-14T09:30+02:00`, IPTC's
    /// `20190714T093000` or PNG's `Sun, 14 Jul 2019 09:30:00 GMT`. A month or a day may be left
    /// out, blank or zero.
    pub fn parse(text: &[u8]) -> Option<Self> {
        let text = text.utf8_chunks().next()?.valid().trim();
        let starts_with_year = text.bytes().take_while(u8::is_ascii_digit).count() >= 4;
        let UncheckedDate { day: mut parts, time, rest } =
            if starts_with_year { parse_year_first(text)? } else { parse_other_order(text)? };
        parts.truncate(parts.iter().position(|&part| part == 0).unwrap_or(3));
        if parts.len() == 3 {
            parts.extend(time);
        }
        let ranges = [EARLIEST_YEAR..=9999, 1..=12, 1..=31, 0..=24];
        let is_possible = parts.iter().zip(ranges).all(|(part, range)| range.contains(part));
        let has_time = parts.len() > 3;
        let (fraction, rest) = leading_fraction(if has_time { rest } else { "" });
        let date = Self { parts, fraction: fraction.to_owned(), offset: leading_offset(rest) };
        (is_possible && !date.parts.is_empty()).then_some(date)
    }

    /// As XMP writes it without a time zone: from `1975` to `1975-06-01T14:30:05.25`.
    pub fn clock(&self) -> String {
        let parts = ["", "-", "-", "T", ":", ":"].iter().zip(&self.parts);
        let texts: Vec<_> = parts.map(|(before, part)| format!("{before}{part:02}")).collect();
        texts.concat() + &self.fraction
    }

    /// As XMP writes the time zone, or empty.
    pub fn offset(&self) -> &str {
        &self.offset
    }

    /// Whether it comes from a clock that was never set.
    pub fn is_unset(&self) -> bool {
        match self.parts[..] {
            // Qualcomm's camera software stamps this on every photo.
            [2002, 12, 8, 12, 0, 0] => true,
            // Cameras start on New Year's Day of the year that they were made.
            [year, 1, 1, 0, 0, _] | [year, 1, 1, 12, 0, 0] if year >= FIRST_DIGITAL_YEAR => true,
            // The whole day, since the clock runs on from there.
            _ => EPOCHS.iter().any(|epoch| self.parts.starts_with(epoch)),
        }
    }

    /// None for the date of a clock that was never set. Parts that only fill a form are dropped.
    pub(super) fn without_placeholders(mut self) -> Option<Self> {
        if self.is_unset() {
            return None;
        }
        match self.parts[..] {
            // EXIF demands a day and a time, so a scan from "1975" or "June 1968" gets the first.
            [_, 1, 1, 0 | 12, 0, 0] => self.parts.truncate(1),
            [year, _, 1, 0 | 12, 0, 0] if year < FIRST_DIGITAL_YEAR => self.parts.truncate(2),
            _ => {}
        }
        Some(self)
    }

    /// Whether `other` is the same date or a more exact one: 1975 contains 1975-06-14.
    pub fn contains(&self, other: &Self) -> bool {
        other.parts.starts_with(&self.parts)
    }

    /// Whether some time zone's clock showed this when `utc` was the time at Greenwich.
    pub fn may_be_local_for(&self, utc: &Self) -> bool {
        (self.hour() - utc.hour()).abs() <= MAX_HOURS_FROM_UTC
    }

    /// The value of [`super::Capture::hour`]. A day alone stands for its noon.
    pub fn hour(&self) -> f64 {
        let year = self.parts[0];
        match self.parts[1..] {
            [] => hours_since_1970(year, 7, 2) + 0.5,
            [month] => hours_since_1970(year, month, 16) + 0.5,
            [month, day] => hours_since_1970(year, month, day) + 12.0,
            [month, day, hour, ..] => hours_since_1970(year, month, day) + f64::from(hour),
        }
    }
}

/// To the start of a day.
fn hours_since_1970(year: u32, month: u32, day: u32) -> f64 {
    const DAYS_TO_1970: f64 = 719_469.0;
    // In a year that starts in March, the leap day comes last.
    let (year, month) = if month > 2 { (year, month - 3) } else { (year - 1, month + 9) };
    let days = 365 * year + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + day;
    24.0 * (f64::from(days) - DAYS_TO_1970)
}

/// Reads a text that starts with the year.
fn parse_year_first(text: &str) -> Option<UncheckedDate<'_>> {
    let (day, rest) = leading_numbers(text, [4, 2, 2], &[':', '-', '/', '.']);
    if let Some(time) = rest.strip_prefix(['T', ' ']) {
        let (time, rest) = time_of_day(time.trim_start());
        return Some(UncheckedDate { day, time, rest });
    }
    // As in `1970s`, or in a count of seconds.
    let has_suffix = rest.starts_with(|next: char| next.is_alphanumeric());
    (!has_suffix).then_some(UncheckedDate { day, ..UncheckedDate::default() })
}

/// Reads any other order. Without a month's English name only the year is sure.
fn parse_other_order(text: &str) -> Option<UncheckedDate<'_>> {
    let words = || text.split([' ', ',', '/', '.']);
    let number = |word: &str| word.parse().ok().filter(|_| !word.starts_with('+'));
    let year = words().filter(|word| word.len() == 4).find_map(number)?;
    let month = words().find_map(|word| {
        let start = word.get(..3)?;
        (1..).zip(MONTHS).find(|(_, name)| start.eq_ignore_ascii_case(name))
    });
    let day = words().filter(|word| word.len() <= 2).find_map(number);
    let (mut time, rest) =
        words().find(|word| word.contains(':')).map(time_of_day).unwrap_or_default();
    if let Some(hour) = time.first_mut() {
        if words().any(|word| word.eq_ignore_ascii_case("AM")) {
            *hour %= 12;
        } else if words().any(|word| word.eq_ignore_ascii_case("PM")) {
            *hour = *hour % 12 + 12;
        }
    }
    let day = vec![year, month.map_or(0, |(month, _)| month), day.unwrap_or(0)];
    Some(UncheckedDate { day, time, rest })
}

/// The hour, minute and second, or none of them, and what follows.
fn time_of_day(text: &str) -> (Vec<u32>, &str) {
    let (mut time, rest) = leading_numbers(text, [2, 2, 2], &[':']);
    if !time.is_empty() {
        time.resize(3, 0);
    }
    (time, rest)
}

/// A point with its digits, or else nothing, and what follows.
fn leading_fraction(text: &str) -> (&str, &str) {
    let after_point = text.strip_prefix('.').unwrap_or_default();
    match after_point.bytes().take_while(u8::is_ascii_digit).count() {
        0 => ("", text),
        digits => text.split_at(1 + digits),
    }
}

/// `Z`, or `+02:00` for that or `+0200`. Empty for anything else.
fn leading_offset(text: &str) -> String {
    match text.split_at_checked(1) {
        Some(("Z", _)) => "Z".to_owned(),
        Some((sign @ ("+" | "-"), rest)) => match leading_numbers(rest, [2, 2, 2], &[':']).0[..] {
            [hours, minutes] => format!("{sign}{hours:02}:{minutes:02}"),
            _ => String::new(),
        },
        _ => String::new(),
    }
}

/// Up to three numbers of at most these widths, with or without separators, and what follows them.
fn leading_numbers<'a>(
    mut text: &'a str,
    widths: [usize; 3],
    separators: &[char],
) -> (Vec<u32>, &'a str) {
    let mut numbers = Vec::new();
    for width in widths {
        let rest = text.strip_prefix(separators).unwrap_or(text);
        let length = rest.bytes().take(width).take_while(u8::is_ascii_digit).count();
        let Ok(number) = rest[..length].parse() else { break };
        numbers.push(number);
        text = &rest[length..];
    }
    (numbers, text)
}
