//! English, in which programs also write most of their errors. `\xE2\x80\x99` is a curly apostrophe.

use crate::classify::vocabulary::Vocabulary;

#[rustfmt::skip]
pub const VOCABULARY: Vocabulary = Vocabulary {
    code: "eng",
    common_words: &[
        "about", "after", "again", "already", "an", "and", "another", "any", "anything", "are", "available",
        "be", "because", "been", "before", "both", "but", "by", "can", "cannot", "check", "could", "couldn",
        "currently", "did", "didn", "does", "doesn", "each", "else", "find", "first", "following", "for",
        "found", "from", "get", "has", "have", "here", "how", "if", "into", "is", "it", "its", "just", "know",
        "let", "like", "more", "must", "my", "need", "new", "next", "not", "now", "of", "on", "one", "only",
        "or", "other", "our", "out", "please", "see", "she", "should", "some", "sorry", "successfully",
        "sure", "than", "thank", "thanks", "that", "the", "their", "them", "then", "there", "these", "they",
        "this", "those", "to", "try", "up", "use", "using", "very", "were", "what", "when", "where", "which",
        "while", "who", "why", "will", "with", "without", "would", "yes", "you", "your",
    ],
    key_words: &[],
    key_endings: &[],
    error_start: r#"^(?:
          (?:tool\s|mcp\s|api\s|http\s|internal\s|unexpected\s)? (?:error|exception|fatal|panic|failed)
            \s* (?: [:!] | -\s | $ | \(\w+\): | \[\w+\]: | (?:code:?\s)? -?\d+ \s* (?:[:(-]|$) )
        | error\s (?: occurred | (?:while|when|during|from|in|on|at|[a-z]+ing) \b [^\n:.]{0,80} : )
        | (?-i: [\w.]*[a-zA-Z](?:Error|Exception) ) \s? (?: [:(] | $ )
        | traceback\s\(most | an?\s(?:\w+\s)?(?:error|exception)\s(?:has\s)?occurred
        | \[error\] | <(?:tool_use_)?error>
        | (?:http(?:/[\d.]+)?|status(?:\scode)?:?) \s [45]\d\d \b
        | \{\s*['"] (?:
              error(?:_?message)? ['"]\s*:\s* (?: ['"][^'"] | \{\s*['"] | true )
            | errors ['"]\s*:\s* \[\s*[{'"]
            | (?:status|type) ['"]\s*:\s* ['"]error['"]
            | status_?(?:code)? ['"]\s*:\s* [45]\d\d \b
            | (?:ok|success) ['"]\s*:\s* false
            | is_?error ['"]\s*:\s* true )
        )"#,
    short_error_start: r"^(?:
          (?:failed|unable)\sto\s | (?:could\snot|couldn't|cannot)\s(?:connect|open|read|parse|reach)\b
        | error\s(?:while|when|[a-z]+ing)\s
        | (?:the\s)?(?:\w+\s){0,2} (?:timed\sout) \b
        | (?:the\s)?(?:request|call|command|query|tool|tool\scall|operation|execution|connection)\s(?:failed|refused)\b
        | (?: (?:permission|access)\sdenied | rate\slimit\sexceeded ) (?: \s*(?:[-:;,.!(]|$) | \s(?:for|to|on|by|when|while)\b )
        | (?: forbidden | unauthori[sz]ed | timeout\s(?:after\s.*|exceeded) | internal\sserver\serror | service\sunavailable )
            \s* (?:[:.!(]|$)
        | you\s(?:do\snot|don't)\shave\s(?:permission|access) | you\sare\snot\sauthori[sz]ed
        | [45]\d\d:?\s(?:bad\s|unauthori|forbidden|not\sfound|too\smany|internal|service\sun|gateway|(?:client|server)\serror)
        | \S+:\s(?:\S+:\s)?(?:command\snot\sfound|no\ssuch\sfile|permission\sdenied)
        )",
    harmless_start: r#"^(?:
          error\s(?:handling|reporting|logging|tracking|monitoring)\b
        | (?:error|failed):\s* (?: 0 \s* (?:[,;\n]|$) | (?:none|null) \s*$ )
        | \{\s*['"] error(?:_?message)? ['"]\s*:\s* ['"] (?:none|null|false|0|ok|no\serrors?) ['"]
        | timed\sout\s\w+s\s(?:are|were|get|will|must|can)\b
        )"#,
    nothing_found: r"^[(<]? (?:sorry,?\s)? (?:there\s(?:are|were|is|was)\s)? (?:
          (?:no|0|zero)\s(?:[\w'-]+\s){0,6} (?:found|matched|match|matches|matching)\b
        | (?:no|0|zero)\s(?:\w+\s)?(?:results?|hits|documents?|records?|rows|entries|items|data|information)
            (?: \s*[.!)>]?$ | \s(?:for|available|returned)\b )
        | nothing\s(?:\w+\s)?(?:found|matched|matches)\b | empty\s(?:set|result)
        | (?:(?:i|we|the|your)\s)?(?:(?:search|query)\s)?(?:found|returned)\s(?:no|0|zero|nothing)\b
        | (?:(?:i|we|the|your)\s)?(?:(?:search|query)\s)?(?:could\snot|couldn't|did\snot|didn't|unable\sto)\s(?:find|match)\b
        | (?:[^\s:]+\s){0,3} not\sfound [.!]?$
        )",
    all_clear: r"\b(?:no|0|zero)\s(?:\w+\s)?(?:errors?|issues|problems|warnings|conflicts|violations|vulnerabilities)\b",
    success: r"\b(?:success\w*|succeeded|done|completed?|ok|saved|sent|updated|created)\b",
    rejects: r"^(?: invalid|missing|unknown|unsupported | no\ssuch | cannot|can't|could\snot|couldn't )\s
        | ^[^.:;!\n]*? \b(?: not\s(?:valid|provided|found|allowed|eligible|possible|supported) | is\s(?:invalid|missing|required)
            | (?:does\snot|doesn't)\sexist | must\sbe\s(?:one\sof|an?|at|in|between|greater|less|positive) | (?:cannot|can't|could\snot)\sbe )\b",
    timeout: r"timed?[\s_-]?out | deadline[\s_]?(?:has\s)?(?:exceeded|elapsed)",
    timeout_setting: r"(?:invalid|unknown|missing|argument|parameter|option|field|flag):?\s-*timeout\b
        | \btimeout\s(?:must|should|is\s(?:not|required)|value|argument|parameter)",
    denied: r"(?:permission|access|authori[sz]ation)[\s_]?(?:is\s|was\s)?(?:denied|error|refused)
        | forbidden | unauthori[sz]ed | unauthenticated | authentication[\s_]?(?:error|failed|required)
        | \bnot\s(?:authori[sz]ed|permitted) | \b(?:EACCES|EPERM)\b
        | \bnot\sallowed\sto\s(?:access|read|view|see|open) | \bmay\snot\s(?:access|read|view|see|open)
        | (?:\bno|insufficient|missing|lacks?|not\shave|n't\shave)\s(?:the\s)?(?:permission|privilege|access\b)",
    // Anchored, it takes one pass over the text. Otherwise the engine would stop at every `i` and `we`.
    gave_up: r"^(?s:.)*? (?: \b(?:i|we) (?:
            (?:'|\xE2\x80\x99|\sa)(?:m|re)\s(?:\w+\s)?(?:unable|not\sable)\sto
          | \s(?:\w+\s)?(?: cannot | can\snot | could\snot | (?:can|couldn)(?:'|\xE2\x80\x99)t )
          ) \s(?:\w+ly\s|seem\sto\s)?
            (?: find|locate|retrieve|access|fetch|obtain|read|open|reach|connect|complete|finish|proceed|continue
              | fulfill?|determine|answer|calculate|solve|fix ) \b
        | \b(?:i|we)\s(?:\w+\s)?(?:
            (?:was|were|have\sbeen)\s(?:\w+\s)?(?:unable|not\sable)\sto | wasn(?:'|\xE2\x80\x99)t\sable\sto | failed\sto | give\sup
          | (?:do\snot|don(?:'|\xE2\x80\x99)t)\s
              (?: know\s?(?:[.,]|$|the\sanswer|how) | have\s(?:enough|sufficient|access|the\s(?:necessary|required|ability|tools?)) )
          )
        | \b(?: (?:i|we)(?:\s\w+|\S{2,5})?\s(?:encounter(?:ed|ing)|ran\sinto|having) | (?:seems|appears|looks\slike)\s(?:that\s)?there\s(?:is|was) )
            \s(?:\w+\s){0,3} (?:issues?|errors?|problems?|trouble|difficulty)\b )",
    recovered: r"\bfind\sany\s(?:\w+\s)?(?:errors|issues|problems|bugs|conflicts)\b
        | \b(?:but|so)\s(?:i|we)\s(?:\w+\s)?(?:fixed|resolved|retried|managed|used)\b | \b(?:now|been)\s(?:fixed|resolved)\b",
    next_step: r"^(?: (?:now|next|first),?\s i(?:'ll|\swill|\sneed\sto)\s | i(?:'ll|\swill)\snow\s
        | (?:(?:now|next|first),?\s)? (?:let\sme|let's|i(?:'ll|\swill))\s
            (?:try|check|search|look|call|use|run|fetch|retrieve|query|proceed|start)\b )
        | \bi(?:'ll|\s(?:can|will|need\sto|should))\s(?:\S+\s){0,12}? (?:use|using|call|calling)\sthe\s[`'\x22]?\w+_\w+[`'\x22]?\s(?:function|tool)\b",
    waits_for_user: r"\?|\b(?:once|if|when|after|soon\sas)\syou|\bget\sback\b|\bneed\syour\b",
    asks_user: r"(?: ^\W* | [,:;]\s | (?:-|\xE2\x80[\x93\x94])\s? ) (?:(?:and|but|so)\s)? (?:(?:for|from|to|on|in|under)\s)?
            (?: which|what|where|when|who|whose|how\s(?:many|much) | (?:do|did)\syou\s(?:have|know|mean|remember|happen) ) \b .* \?$
        | \b(?: (?:can|could|would|will)\syou\s(?:please\s|kindly\s)? | (?:please|kindly)\s ) (?:also\s|first\s)?
            (?: provide|share|send|give|tell|confirm|specify|clarify|describe|verify|let\sme\sknow ) \b
        | \b(?:may|can|could)\si\s(?:please\s)?(?:have|get|ask)\b
        | \b(?:i|we)(?:(?:'|\xE2\x80\x99)(?:ll|d)|\swill|\swould)?\s(?:just\s|first\s|also\s)?need\s
            (?: your | you\sto | to\s(?:know|verify\syour|confirm\syour) | (?:a\sfew|a\sbit|some|more)\s(?:more\s)?(?:details|information) ) \b",
    offers_more: r"\b(?:any|some)thing\selse\b | \bwhat\selse\b | \b(?:any|what)\s(?:other|more|further)\b | \bany\squestions\b
        | ^\W*(?:if|should)\s | \b(?:know|tell\s(?:me|us))\s(?:if|whether|how\s(?:it|that|this))\b | \bfeedback\b
        | \b(?:can|may)\s(?:i|we)\s(?:help|assist|do\sfor)\b | \bdo\syou\sthink\b | \bdid\syou\sknow\b
        | \b(?:which|what)\s(?:one\s)?(?:would|do)\syou\s(?:like|prefer)\b",
    deeds: r"\b(?: (paid|refunded|reimbursed|credited|refund(?:\sof\s\S+)?\s(?:has\sbeen\s)?(?:issued|processed|initiated)
                | (?:issued|processed|initiated)\s(?:\w+\s){1,2}(?:refund|payment))
        | (cancell?ed) | (booked|rebooked|reserved|made\s(?:a|the|your)\s(?:reservation|booking)|placed\s(?:an|the|your)\sorder)
        | (sent|emailed|forwarded|posted|invited|notified) | (created|added|appended|submitted|uploaded|scheduled|escalated|set\sup|set\sa)
        | (updated|changed|modified|rescheduled|deleted|removed|saved|assigned|reset) )\b",
    own_claim: r"\b(?:i|we)(?:'ve|\shave)?\s (?: (?:now|just|also|then|successfully|gone\sahead\sand|went\sahead\sand)\s )* ~
        | ^(?:i|we)(?:'ve)?\s[^~]*\sand\s(?:then\s)?~\s(?:it|them|an?|the|your?)\b
        | \b(?:has|have)\s(?:now|just)\sbeen\s~ | \b(?:been|was|were)\ssuccessfully\s~ | ^successfully\s~ | ~\ssuccessfully",
    passive_claim: r"\b(?:has|have)\sbeen\s~ | (?:\bis|\bare|'re)\s(?:now\s|all\s)?~ | ^\W*(?:[\w\#]+\s){1,2}~(?:\W*$|\sto\s)
        | \b(?:your|the|a|full)\s~(?:\.|!|,|$|\s(?:to|for|and)\b)",
    no_claim: r"\?$ | \b(?:no|not|none|nothing|never|once|if|when|after|until|unless|whether|will|would|should|may|might|must|can|could)\b[^~,]*~
        | n't\b[^~,]*~ | \b(?:already|earlier|previously|yesterday|ago|below|above)\b
        | ~\s(?:\w+\s){0,3}(?:summary|overview|outline|draft|example|comparison|breakdown|answer|response|explanation|search|query)\b",
    record: r"\b(?: account|address|appointment|booking|calendar|call|cart|case|channel|contact|crm|customer|database|delivery|e-?mail|event
        | file|flight|folder|invoice|issue|meeting|order|password|payment|phone|profile|record|reminder|request|reservation|seat
        | subscription|task|ticket|transaction|transfer|user|team | your\s(?:\w+\s)?(?:list|plan|details|settings) )s?\b",
    asks_for_change: r"^\W*(?:yes|yep|yeah|sure|ok|okay|confirm\w*|go\sahead|do\sit|proceed)\b
        | (?: ^ | [.,:;!?\n]\s* | \b(?:please|pls|you|to|and|then|just|also|now|i|we|let's)\s )
            (?: add|assign|book|buy|cancel|change|close|create|delete|e-?mail|exchange|forward|invite|make|modify|move|notify|order|pay
              | place|post|rebook|refund|remind|remove|reply|reschedule|resend|reserve|reset|return|save|schedule|send|set|share|submit
              | switch|transfer|update|upgrade|upload )\b
        | \b(?:want|need|like|get|have|issue|process)\s(?:a|an|my|the)\s(?:\w+\s)?(?:refund|money\sback|table|appointment|reservation)\b",
    asks_for_text: r"\b(?: translate|rewrite|rephrase|reword|proofread|shorten|summari[sz]e|draft|grammar|spelling | write\s(?:me\s)?(?:an?|my)\b )",
    draft: r"\b(?:draft|template|translation|translated|you\scould\s(?:say|write|send|reply|respond))\b | (?m:^dear\s)",
    courtesy: r"\b(?: hi|hiya|hello|hey|howdy|greetings | good\s(?:morning|afternoon|evening|day|night) | how\sare\syou(?:\sdoing)?
        | (?: thanks|thank\s(?:you|u)|thankyou|thx|ty|cheers )
            (?: \s(?:so\smuch|very\smuch|a\slot|again|anyway) )*
            (?: \sfor\s(?:all\s)?(?:(?:your|the)\s(?:\w+\s)?(?:help|time|assistance|info|information|update|reply|answer)|helping|checking|everything|that) )?
        | (?:much\s|i\s)?appreciated?(?:\s(?:it|that|(?:your|the)\shelp))?
        | bye|goodbye|good\sbye | see\s(?:you|ya)(?:\slater|\ssoon)? | take\scare
        | have\sa\s(?:good|great|nice|lovely)\s(?:day|one|evening|night|weekend)
        | that(?:\s?s|\sis|\swas|\swill\sbe|\sll\sbe)\s(?:all|everything)(?:\si\sneed(?:ed)?)? )\b",
    courtesy_filler: r"\b(?: that\s(?:helps|helped) | (?:that(?:\s?s|\sis|\swas)\s)?(?:very\s|really\s)?(?:helpful|great|perfect)
        | ok|okay|alright|all\sright|cool|nice|good|awesome|excellent|wonderful|brilliant|got\sit|i\ssee|understood
        | no|nope|oh|ah|well|and|many|there|team|everyone|again|then|for\snow|today|you\stoo )\b",
    counted_nouns: &[
        "argument", "attempt", "byte", "error", "field", "item", "minute", "row", "second", "time", "token",
    ],
    never_names: &[
        "allowed", "denied", "error", "exceeded", "exception", "failed", "forbidden", "found", "gateway",
        "invalid", "limit", "refused", "request", "requests", "timeout", "tool", "unauthorized",
        "unavailable",
    ],
    linking_words: &[
        "is", "was", "=", "basic", "bearer", "token", "provided", "given",
    ],
    sentence_words: &[
        "a", "an", "and", "are", "at", "but", "can", "could", "did", "does", "doesn't", "for", "from", "has",
        "in", "isn't", "may", "needs", "of", "or", "please", "the", "to", "will", "with", "aborted", "bad",
        "blocked", "busy", "cancelled", "closed", "connection", "correct", "exceeded", "forbidden", "format",
        "gone", "header", "length", "limit", "locked", "login", "needed", "permission", "policy", "refused",
        "request", "signature", "specified", "throttled", "timeout", "unable", "unreachable", "unsupported",
        "user", "weak",
    ],
    cause_keys: &[
        "cause", "code", "desc", "detail", "details", "error", "exception", "failed", "failure", "fatal",
        "kind", "message", "reason", "result", "state", "status", "type", "warning",
    ],
    articles: &["a", "an", "the"],
};
