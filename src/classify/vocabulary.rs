//! What the rules need to know of a language.

/// One language's words. The single strings are patterns in the syntax of `pattern::compile`.
///
/// Write words with their accents, though not inside `[]`: they then match with and without. `…` stands for any words of
/// the same clause. Except for English, a pattern sees its text in ASCII, with straight quotes and without `¿` and `¡`.
#[cfg_attr(test, derive(serde::Serialize))]
pub struct Vocabulary {
    /// Its code in ISO 639-3.
    pub code: &'static str,
    /// Up to 128 frequent words. Three of them settle a text's language, so no other language should have three.
    pub common_words: &'static [&'static str],
    /// The patterns are tried only on a text with a common word or one of these: the `verweigert` in
    /// `Zugriff verweigert`. Other languages may have them too, but English should not.
    pub key_words: &'static [&'static str],
    /// Key words that also end compounds: the `fehler` in `Serverfehler`.
    pub key_endings: &'static [&'static str],

    /// The start of an error of any length: `Error: no seats`.
    pub error_start: &'static str,
    /// The start of an error, if the whole result is short: `Failed to send`. A document may start so too.
    pub short_error_start: &'static str,
    /// A start that only looks like an error: the title `Error handling`, or the count `Failed: 0`.
    pub harmless_start: &'static str,
    /// A search that found nothing: `No results.`
    pub nothing_found: &'static str,
    /// Finding nothing as good news, as from a linter: `No errors found`.
    pub all_clear: &'static str,
    /// A report of success: `The file was saved`.
    pub success: &'static str,
    /// A short result whose first clause turns its input down: `The address is not valid`, `Order not found`.
    pub rejects: &'static str,
    /// An error that is a timeout: `request timed out`.
    pub timeout: &'static str,
    /// An error about a setting that is called timeout: `timeout must be positive`.
    pub timeout_setting: &'static str,
    /// An error that refuses access: `permission denied`.
    pub denied: &'static str,
    /// A reply that tells of a failed try: `I was unable to book it`. `I cannot refund this` is none, since
    /// it may be the right refusal.
    pub gave_up: &'static str,
    /// Words that take back `gave_up`: `I ran into an error, but I fixed it`.
    pub recovered: &'static str,
    /// A sentence that announces a step: `Let me check the order.`
    pub next_step: &'static str,
    /// Words that make such a step wait for the user: `once you send the id`.
    pub waits_for_user: &'static str,
    /// A sentence that asks the user for something: `Which order is it?`, `Please send the id.`
    pub asks_user: &'static str,
    /// Words that make such a sentence a mere offer: `What else can I do for you?`
    pub offers_more: &'static str,
    /// The words for what was done, such as `refunded`. It has one group for each `Deed`, in their order, and no other.
    pub deeds: &'static str,
    /// A sentence in which the agent says that it did the deed, whose word is `~`: `I have ~ it`.
    pub own_claim: &'static str,
    /// A sentence that only says that it is done: `It has been ~`.
    pub passive_claim: &'static str,
    /// Words that make either no claim: a denial, a condition, the past, or a text that the reply itself holds.
    pub no_claim: &'static str,
    /// A thing that a tool keeps, unlike a paragraph. Only such a thing is claimed to be created or changed.
    pub record: &'static str,
    /// A user's message that asks for a change, or agrees to one: `Please cancel it`, `Yes, go ahead`.
    pub asks_for_change: &'static str,
    /// A user's message that asks for a text: `Translate this`.
    pub asks_for_text: &'static str,
    /// The start of a reply that holds words for somebody else to send: `Here is a draft`.
    pub draft: &'static str,
    /// A greeting, thanks or a goodbye. It is matched against words with single spaces and no punctuation.
    pub courtesy: &'static str,
    /// Words that may stand beside one and ask for nothing: the `ok` and `so much` in `ok thanks so much`.
    pub courtesy_filler: &'static str,

    /// Nouns that errors count. After a hole they get an `s`, so that `1 error` and `2 errors` share a template.
    pub counted_nouns: &'static [&'static str],
    /// Words that status lines and titles capitalise, and that are no names: the `Refused` in `Connection Refused`.
    pub never_names: &'static [&'static str],
    /// Words that may stand between a secret's name and its value: the `is` in `password is hunter`.
    pub linking_words: &'static [&'static str],
    /// Words that go on with a sentence or say what is wrong, and so are no values: the `blocked` in `token: blocked`.
    pub sentence_words: &'static [&'static str],
    /// The ends of keys whose value says what went wrong, and so stays in a template: `reason: busy`.
    pub cause_keys: &'static [&'static str],
    /// Articles. A noun after one is not counted by an earlier number: `row 3 has an error`.
    pub articles: &'static [&'static str],
}
