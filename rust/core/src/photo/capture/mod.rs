//! When and where a photo was taken, from all of its files. docs/photos.md states the rules.
//!
//! Each source gives its dates and its position in order of trust. The first valid one wins, so
//! a blank, a factory date or a position of 0,0 falls through to the next.

mod date;
mod xmp;

use super::metadata::{Metadata, iptc, png, tiff};
pub use date::Date;
use xmp::Xmp;

/// The datasets of a date and of its time of day.
const IPTC_CREATED: [(u8, u8); 2] = [(2, 55), (2, 60)];
const IPTC_DIGITIZED: [(u8, u8); 2] = [(2, 62), (2, 63)];

/// The time and place of a photo.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Capture {
    /// Whole hours since 1970 began, by the camera's clock. A date without a day is the middle of
    /// its month or year, and is marked by half an hour more.
    pub hour: Option<f64>,
    /// Degrees north and east.
    pub position: Option<[f64; 2]>,
}

/// What Google Takeout's JSON file says of a photo.
#[derive(Debug, Default)]
pub struct Takeout {
    /// The time in UTC, in the form of ISO 8601. Empty if there is none.
    pub time: String,
    /// Degrees north and east, the most trusted first.
    pub positions: Vec<[f64; 2]>,
}

impl Capture {
    /// Joins what the photo says with its XMP `sidecars` and Google's file, which overrule it.
    pub fn read(photo: &Metadata, sidecars: &[&[u8]], takeout: &Takeout) -> Self {
        let packets: Vec<_> = photo.packets.iter().map(|packet| Xmp::read(packet)).collect();
        let sidecars: Vec<_> = sidecars.iter().map(|sidecar| Xmp::read(sidecar)).collect();

        let own_dates = own_dates(photo, &packets);
        let mut dates = corrected_dates(&sidecars, &own_dates);
        // Google states the camera's time again in UTC. The camera's own hour is the better then.
        let is_correction = |utc: &Date| !own_dates.iter().any(|own| own.may_be_local_for(utc));
        dates.extend(Date::parse(takeout.time.as_bytes()).filter(is_correction));
        dates.extend(own_dates);

        let in_packets = packets.iter().filter_map(Xmp::position);
        let own_position = photo.position.into_iter().chain(in_packets).find(is_valid_position);
        let position = (sidecars.iter().filter_map(Xmp::position))
            .filter(|&position| Some(position) != own_position)
            .chain(takeout.positions.iter().copied())
            .chain(own_position)
            .find(is_valid_position);
        Self { hour: first_valid(&dates).map(|date| date.hour()), position }
    }
}

/// The dates in the photo itself: when it was taken, and then when it was digitised.
fn own_dates(photo: &Metadata, packets: &[Xmp]) -> Vec<Date> {
    let in_exif = |tag| Date::parse(photo.exif.get(&tag)?);
    let in_png = |keyword| Date::parse(photo.png_dates.get(keyword)?);
    let in_xmp = |property| packets.iter().find_map(|packet| packet.date(property));
    let in_iptc = |names: [(u8, u8); 2]| {
        let [day, time] = names.map(|name| iptc::datasets(&photo.iptc).find(|it| it.name == name));
        Date::parse(&[day?.value, b"T", time.map_or(b"", |time| time.value)].concat())
    };
    let dates = [
        in_exif(tiff::DATE_TIME_ORIGINAL),
        in_xmp(xmp::DATE_TIME_ORIGINAL),
        in_xmp(xmp::DATE_CREATED),
        in_iptc(IPTC_CREATED),
        in_png(png::DATE_TIME_ORIGINAL),
        in_exif(tiff::DATE_TIME_DIGITIZED),
        in_xmp(xmp::CREATE_DATE),
        in_xmp(xmp::DATE_TIME_DIGITIZED),
        in_iptc(IPTC_DIGITIZED),
        in_png(png::DATE_TIME_DIGITIZED),
        in_png(png::CREATION_TIME),
        in_png(png::CREATE_DATE),
    ];
    dates.into_iter().flatten().collect()
}

/// The dates by which sidecars overrule the photo.
///
/// Programs copy a photo's dates into a new sidecar. Such a copy corrects nothing, and must neither
/// put the day of scanning ahead of the day of taking, nor undo a correction in Google Photos.
fn corrected_dates(sidecars: &[Xmp], own_dates: &[Date]) -> Vec<Date> {
    let stated = |property| sidecars.iter().filter_map(move |sidecar| sidecar.date(property));
    let mut dates: Vec<_> = stated(xmp::DATE_TIME_ORIGINAL).collect();
    let first_set = |dates: &[Date]| dates.iter().find(|date| !date.is_unset()).cloned();
    let copies = [first_set(own_dates), first_valid(own_dates)];
    if first_set(&dates).is_some() && copies.contains(&first_set(&dates)) {
        return Vec::new();
    }
    let less_trusted = [xmp::DATE_CREATED, xmp::CREATE_DATE, xmp::DATE_TIME_DIGITIZED];
    dates
        .extend(less_trusted.into_iter().flat_map(stated).filter(|date| !own_dates.contains(date)));
    dates
}

/// The first date that a set clock gave, made more exact by any later one that lies within it.
fn first_valid(dates: &[Date]) -> Option<Date> {
    let real = dates.iter().cloned().filter_map(Date::without_placeholders);
    real.reduce(|chosen, next| if chosen.contains(&next) { next } else { chosen })
}

/// A receiver with no fix writes zeros.
fn is_valid_position(&[north, east]: &[f64; 2]) -> bool {
    north.abs() <= 90.0 && east.abs() <= 180.0 && (north, east) != (0.0, 0.0)
}
