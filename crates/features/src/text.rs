//! Splitting free text into words.

/// Calls `visit` with each word of `text` in lower case, repeats included. A word is a run of
/// letters and digits. `buffer` is scratch space.
pub fn for_each_word(text: &str, buffer: &mut String, mut visit: impl FnMut(&str)) {
    for word in text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
        buffer.clear();
        if word.is_ascii() {
            buffer.push_str(word);
            buffer.make_ascii_lowercase();
        } else {
            buffer.extend(word.chars().flat_map(char::to_lowercase));
        }
        visit(buffer);
    }
}
