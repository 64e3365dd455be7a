//! `page_url`: the address at which readers reach the page, for links in reports and alerts.

use serde::Deserialize;
use url::Url;

/// An `http` or `https` address, perhaps with a path, and without a final slash.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct PageUrl(String);

impl PageUrl {
    /// The address of one view, given as `/finding?id=…` and already percent-encoded.
    pub fn link(&self, path_and_query: &str) -> String {
        format!("{}/{}", self.0, path_and_query.trim_start_matches('/'))
    }
}

impl TryFrom<String> for PageUrl {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url =
            url.ok_or("`page_url` is an http or https address, such as \"https://traces.example.com\"")?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err(
                "`page_url` goes into every report and alert, so it may hold no user name or password",
            );
        }
        if url.query().is_some() || url.fragment().is_some() {
            return Err("`page_url` ends with its host or path; leave out the `?` or `#` and what follows");
        }
        // A path may hold these, but they would end a link in Slack or Markdown.
        let address = url.as_str().replace('|', "%7C").replace('(', "%28").replace(')', "%29");
        Ok(Self(address.trim_end_matches('/').to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn link_under(page_url: &str) -> Result<String, &'static str> {
        PageUrl::try_from(page_url.to_owned()).map(|page| page.link("/finding?id=1f"))
    }

    #[test]
    fn a_link_keeps_the_path_of_the_page() {
        assert_eq!(link_under("http://traces:4318"), Ok("http://traces:4318/finding?id=1f".into()));
        assert_eq!(
            link_under("https://a.example/ops/tm/"),
            Ok("https://a.example/ops/tm/finding?id=1f".into())
        );
        assert_eq!(
            link_under("https://a.example/a|b (c)"),
            Ok("https://a.example/a%7Cb%20%28c%29/finding?id=1f".into())
        );
    }

    #[test]
    fn only_a_plain_web_address_is_taken() {
        for text in
            ["", "traces:4318", "javascript:1", "https://me:pw@a.example", "https://a.example/?token=1"]
        {
            assert!(link_under(text).is_err(), "{text}");
        }
    }
}
