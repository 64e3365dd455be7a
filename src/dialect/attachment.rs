//! Names an image, a sound or a document in a message, so that people see that it was there.

use crate::json::Json;

const TYPE_KEYS: &[&str] = &["mime_type", "mimeType", "media_type", "mediaType"];
const NAME_KEYS: &[&str] = &["filename", "file_name", "title", "file_id"];
const ADDRESS_KEYS: &[&str] = &["url", "uri", "file_uri", "fileUri", "image_url", "file_data"];
/// Of each thing that a block says about its content.
const MAX_CHARS: usize = 120;

/// `[image/png]`, `[image https://example.com/a.png]` or `[application/pdf bill.pdf]`. It never holds the data.
pub fn attachment_name(block: &Json) -> String {
    let text_under = |key: &&str| block.find(&[key])?.as_str();
    let address = ADDRESS_KEYS.iter().find_map(text_under);
    let type_in_address = address.and_then(|address| address.strip_prefix("data:")?.split([';', ',']).next());
    let kind = TYPE_KEYS.iter().find_map(text_under).or(type_in_address).unwrap_or_else(|| kind_of(block));

    let link = address.filter(|address| !address.starts_with("data:") && address.contains("://"));
    // The query of a signed link is long, and says nothing of the file.
    let link = link.and_then(|link| link.split('?').next());
    let cut = |text: &str| String::from_iter(text.chars().take(MAX_CHARS));
    match NAME_KEYS.iter().find_map(text_under).or(link) {
        Some(name) => format!("[{} {}]", cut(kind), cut(name)),
        None => format!("[{}]", cut(kind)),
    }
}

fn kind_of(block: &Json) -> &'static str {
    let said = block.str("modality").or(block.str("type")).unwrap_or_default();
    let known = ["image", "audio", "video", "document", "file"];
    known.into_iter().find(|kind| said.contains(kind)).unwrap_or("attachment")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_attachment_is_named_without_its_data() {
        for (block, name) in [
            (r#"{"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}"#, "[image/png]"),
            (
                r#"{"type": "input_image", "image_url": "https://a.example/b.jpg?sig=1"}"#,
                "[image https://a.example/b.jpg]",
            ),
            (r#"{"type": "image", "source": {"media_type": "image/gif", "data": "AAAA"}}"#, "[image/gif]"),
            (r#"{"type": "blob", "modality": "audio", "content": "AAAA"}"#, "[audio]"),
            (r#"{"inlineData": {"mimeType": "video/mp4", "data": "AAAA"}}"#, "[video/mp4]"),
            (
                r#"{"type": "file", "file": {"filename": "bill.pdf", "file_data": "data:application/pdf;base64,AAAA"}}"#,
                "[application/pdf bill.pdf]",
            ),
            (r#"{"type": "binary", "content": "AAAA"}"#, "[attachment]"),
        ] {
            assert_eq!(attachment_name(&Json::parse(block).unwrap()), name);
        }
    }
}
