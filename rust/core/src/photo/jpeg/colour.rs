//! From JFIF's Y, Cb and Cr to RGB, rounded as libjpeg rounds.

/// Converts as many pixels as `rgb` holds.
#[inline(always)]
pub fn to_rgb(luma: &[u8], blue: &[u8], red: &[u8], rgb: &mut [[u8; 3]]) {
    for (((pixel, &luma), &blue), &red) in rgb.iter_mut().zip(luma).zip(blue).zip(red) {
        let (blue, red) = (i32::from(blue) - 128, i32::from(red) - 128);
        // The factors have 16 bits of fraction.
        let tinted = |tint: i32| to_byte(i32::from(luma) + ((tint + 32_768) >> 16));
        *pixel =
            [tinted(91_881 * red), tinted(-22_554 * blue - 46_802 * red), tinted(116_130 * blue)];
    }
}

#[inline(always)]
pub fn to_byte(value: i32) -> u8 {
    value.clamp(0, 255) as u8
}
