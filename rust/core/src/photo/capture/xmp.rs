//! The dates and the position in an XMP packet or sidecar.

use std::collections::HashMap;

use quick_xml::NsReader;
use quick_xml::events::{BytesStart, Event};
use quick_xml::name::{LocalName, ResolveResult};

use super::date::Date;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Property {
    namespace: &'static str,
    /// The usual one, which stands for the namespace in a packet that fails to declare it.
    prefix: &'static str,
    name: &'static str,
}

pub const DATE_TIME_ORIGINAL: Property = exif("DateTimeOriginal");
pub const DATE_TIME_DIGITIZED: Property = exif("DateTimeDigitized");
pub const DATE_CREATED: Property = Property {
    namespace: "http://ns.adobe.com/photoshop/1.0",
    prefix: "photoshop",
    name: "DateCreated",
};
pub const CREATE_DATE: Property =
    Property { namespace: "http://ns.adobe.com/xap/1.0", prefix: "xmp", name: "CreateDate" };
const LATITUDE: Property = exif("GPSLatitude");
const LONGITUDE: Property = exif("GPSLongitude");
const LATITUDE_HEMISPHERE: Property = exif("GPSLatitudeRef");
const LONGITUDE_HEMISPHERE: Property = exif("GPSLongitudeRef");

const PROPERTIES: [Property; 8] = [
    DATE_TIME_ORIGINAL,
    DATE_TIME_DIGITIZED,
    DATE_CREATED,
    CREATE_DATE,
    LATITUDE,
    LONGITUDE,
    LATITUDE_HEMISPHERE,
    LONGITUDE_HEMISPHERE,
];

const fn exif(name: &'static str) -> Property {
    Property { namespace: "http://ns.adobe.com/exif/1.0", prefix: "exif", name }
}

impl Property {
    fn named((namespace, name): (ResolveResult, LocalName)) -> Option<Self> {
        PROPERTIES.into_iter().find(|property| {
            property.name == name.into_inner()
                && match &namespace {
                    // Some programs drop the final slash.
                    ResolveResult::Bound(uri) => uri.0.trim_end_matches('/') == property.namespace,
                    ResolveResult::Unknown(prefix) => prefix == property.prefix,
                    ResolveResult::Unbound => false,
                }
        })
    }
}

/// The first value that a document gives each property.
#[derive(Default)]
pub struct Xmp(HashMap<Property, String>);

impl Xmp {
    /// Reads up to any damage.
    ///
    /// Only the photo's own descriptions count, which are the children of `rdf:RDF`. Those nested
    /// deeper give the date of a placed image, say, or the position of a landmark.
    pub fn read(packet: &[u8]) -> Self {
        // All that is wanted is ASCII, so without its zeros UTF-16 reads as well.
        let text: String = packet
            .iter()
            .filter(|byte| matches!(byte, 1..0x80))
            .map(|&it| char::from(it))
            .collect();
        let mut reader = NsReader::from_str(&text);
        reader.config_mut().allow_dangling_amp = true;

        let mut xmp = Self::default();
        let (mut depth, mut description_depth) = (0, 0);
        let mut open_property = None;
        while let Ok(event) = reader.read_event() {
            match &event {
                Event::Start(element) | Event::Empty(element) => {
                    open_property = None;
                    if element.local_name().into_inner() == "RDF" && description_depth == 0 {
                        description_depth = depth + 1;
                    } else if depth == description_depth {
                        xmp.read_attributes(element, &reader);
                    }
                    if matches!(event, Event::Start(_)) {
                        if depth == description_depth + 1 {
                            let name = reader.resolver().resolve_element(element.name());
                            open_property = Property::named(name);
                        }
                        depth += 1;
                    }
                }
                Event::Text(value) => xmp.add(open_property, value),
                Event::CData(value) => xmp.add(open_property, value),
                Event::End(_) => (depth, open_property) = (depth - 1, None),
                Event::Eof => break,
                _ => {}
            }
        }
        xmp
    }

    pub fn date(&self, property: Property) -> Option<Date> {
        Date::parse(self.0.get(&property)?.as_bytes())
    }

    /// Degrees north and east.
    pub fn position(&self) -> Option<[f64; 2]> {
        let north = self.angle(LATITUDE, LATITUDE_HEMISPHERE)?;
        Some([north, self.angle(LONGITUDE, LONGITUDE_HEMISPHERE)?])
    }

    /// Reads `48,51.5N` or `48,51,30N`. Apple writes `48.858`, with the letter in another property.
    fn angle(&self, angle: Property, hemisphere: Property) -> Option<f64> {
        let text = self.0.get(&angle)?;
        let numbers = text.trim_end_matches(['N', 'S', 'E', 'W']);
        let mut degrees = 0.0;
        for (number, per_degree) in numbers.split(',').zip([1.0, 60.0, 3600.0]) {
            degrees += number.trim().parse::<f64>().ok()?.abs() / per_degree;
        }
        let letter = match &text[numbers.len()..] {
            "" => self.0.get(&hemisphere).map_or("", String::as_str),
            letter => letter,
        };
        let is_negative = text.starts_with('-') || letter.starts_with(['S', 'W']);
        Some(if is_negative { -degrees } else { degrees })
    }

    fn read_attributes(&mut self, description: &BytesStart, reader: &NsReader<&[u8]>) {
        for attribute in description.attributes().with_checks(false).map_while(Result::ok) {
            let name = reader.resolver().resolve_attribute(attribute.key);
            self.add(Property::named(name), &attribute.value);
        }
    }

    fn add(&mut self, property: Option<Property>, value: &str) {
        if let Some(property) = property
            && !value.trim().is_empty()
        {
            self.0.entry(property).or_insert_with(|| value.trim().to_owned());
        }
    }
}
