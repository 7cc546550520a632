//! Reading an offset that the user has typed.

pub fn parse_offset(text: &str) -> Result<i64, String> {
    // Offsets are shown with their digits grouped, and get pasted that way.
    let offset = text.trim().replace(',', "").parse().ok().filter(|offset| *offset >= 0);
    offset.ok_or_else(|| "An offset is a whole number of 0 or more".to_owned())
}
