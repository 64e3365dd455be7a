//! A case as marked-up text of a given size at most.
//!
//! Long texts lose their middles first. All get the same cap, times their weight, and the cap is the highest that fits:
//!
//! ```text
//! room 1,000     request 80   result 200   result 9,000   result 4,000   answer 120
//! shown                  80          200            300            300          120
//! ```
//!
//! Where even short pieces of every step are too much, the middle steps and the oldest exchanges go too. Each cut
//! leaves a mark.

use super::case::{Case, Exchange, Part};

/// Less than this of a text says too little to be worth its tags.
const SHORTEST_PIECE: usize = 200;
/// The most that `<cut bytes="…"/>` takes.
const MARK_BYTES: usize = 28;

const OF_REQUEST_AND_ANSWER: usize = 16;
const OF_INSTRUCTIONS: usize = 4;
const OF_OWN_STEPS: usize = 2;
const OF_EARLIER_RUNS: usize = 1;

enum Line<'a> {
    Markup(String),
    Text { tag: &'static str, text: &'a str, weight: usize },
}

/// The room is in bytes, and at least 1,500.
pub fn fit(case: &Case, room: usize) -> String {
    let mut lines = lines_of(case, usize::MAX);
    if bytes(&lines, usize::MAX) > room {
        lines = lines_of(case, room);
    }
    let (mut fits, mut too_high) = (0, room + 1);
    while too_high - fits > 1 {
        let cap = fits.midpoint(too_high);
        if bytes(&lines, cap) <= room {
            fits = cap;
        } else {
            too_high = cap;
        }
    }
    lines.iter().map(|line| line.shown(fits) + "\n").collect()
}

/// With only as many steps and exchanges as can have a short piece each, and still leave room for the longer texts.
fn lines_of(case: &Case, room: usize) -> Vec<Line<'_>> {
    let own = exchange(&case.own, room / 2, OF_REQUEST_AND_ANSWER, OF_OWN_STEPS);
    let mut spare = (room / 4 * 3).saturating_sub(bytes_in_pieces(&own));
    let mut earlier = Vec::new();
    for before in case.earlier.iter().rev() {
        let mut lines = vec![Line::Markup("<earlier>".into())];
        lines.extend(exchange(before, spare / 2, OF_OWN_STEPS, OF_EARLIER_RUNS));
        lines.push(Line::Markup("</earlier>".into()));
        let Some(rest) = spare.checked_sub(bytes_in_pieces(&lines)) else { break };
        spare = rest;
        earlier.push(lines);
    }

    let mut lines = lines_of_step(case.own.instructions.as_slice(), OF_INSTRUCTIONS);
    let left_out = case.earlier_left_out + case.earlier.len() - earlier.len();
    if left_out > 0 {
        lines.push(Line::Markup(format!("<cut exchanges=\"{left_out}\"/>")));
    }
    if case.earlier.is_empty() && case.own.earlier_answer.is_some() {
        lines.push(Line::Markup("<earlier>\n<cut/>".into()));
        lines.push(line("answer", &case.own.earlier_answer, OF_OWN_STEPS));
        lines.push(Line::Markup("</earlier>".into()));
    }
    lines.extend(earlier.into_iter().rev().flatten());
    lines.extend(own);
    lines
}

fn exchange(exchange: &Exchange, room: usize, of_ends: usize, of_steps: usize) -> Vec<Line<'_>> {
    let steps = &exchange.steps;
    // From both ends in turn, the last step first.
    let (mut first, mut last, mut spare) = (0, 0, room);
    while first + last < steps.len() {
        let is_from_end = last <= first;
        let next = if is_from_end { &steps[steps.len() - 1 - last] } else { &steps[first] };
        let Some(rest) = spare.checked_sub(bytes_in_pieces(&lines_of_step(next, of_steps))) else { break };
        spare = rest;
        if is_from_end { last += 1 } else { first += 1 }
    }

    let mut lines = vec![line("request", &exchange.request, of_ends)];
    if exchange.is_incomplete {
        lines.push(Line::Markup("<missing>some steps may not have been recorded</missing>".into()));
    }
    lines.extend(steps[..first].iter().flat_map(|step| lines_of_step(step, of_steps)));
    if first + last < steps.len() {
        lines.push(Line::Markup(format!("<cut steps=\"{}\"/>", steps.len() - first - last)));
    }
    lines.extend(steps[steps.len() - last..].iter().flat_map(|step| lines_of_step(step, of_steps)));
    lines.push(line("answer", &exchange.answer, of_ends));
    lines
}

fn lines_of_step(parts: &[Part], weight: usize) -> Vec<Line<'_>> {
    parts.iter().map(|part| line(part.tag, &part.text, weight)).collect()
}

fn line<'a>(tag: &'static str, text: &'a Option<String>, weight: usize) -> Line<'a> {
    match text {
        Some(text) => Line::Text { tag, text, weight },
        None => Line::Markup(format!("<{tag}><missing/></{tag}>")),
    }
}

fn bytes(lines: &[Line], cap: usize) -> usize {
    lines.iter().map(|line| line.bytes(|weight| cap.saturating_mul(weight))).sum()
}

fn bytes_in_pieces(lines: &[Line]) -> usize {
    lines.iter().map(|line| line.bytes(|_| SHORTEST_PIECE)).sum()
}

impl Line<'_> {
    /// With its tags and its line break, if a text of some weight may keep so many bytes.
    fn bytes(&self, kept_at: impl Fn(usize) -> usize) -> usize {
        match self {
            Self::Markup(markup) => markup.len() + 1,
            Self::Text { tag, text, weight } => {
                2 * tag.len() + "<></>\n".len() + text.len().min(kept_at(*weight).saturating_add(MARK_BYTES))
            }
        }
    }

    fn shown(&self, cap: usize) -> String {
        match self {
            Self::Markup(markup) => markup.clone(),
            Self::Text { tag, text, weight } => format!("<{tag}>{}</{tag}>", ends_of(text, cap * weight)),
        }
    }
}

/// The start gets the larger part: that is where a search puts its best results.
fn ends_of(text: &str, kept: usize) -> String {
    if text.len() <= kept + MARK_BYTES {
        return text.to_owned();
    }
    let head = text.floor_char_boundary(kept - kept / 3);
    let tail = text.ceil_char_boundary(text.len() - kept / 3);
    format!("{}<cut bytes=\"{}\"/>{}", &text[..head], tail - head, &text[tail..])
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use rand::{Rng, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    fn made_up(name: &str, random: &mut ChaCha8Rng) -> Arc<Exchange> {
        let (steps, longest) = (random.random_range(0..60), 1 << random.random_range(3..13));
        let mut text =
            |label: String| Some(format!("{label} {} {label}!", "é".repeat(random.random_range(0..longest))));
        let (request, answer) = (text(format!("{name}-request")), text(format!("{name}-answer")));
        let steps = (0..steps).map(|step| vec![Part { tag: "result", text: text(format!("{name}-{step}")) }]);
        Arc::new(Exchange { steps: steps.collect(), request, answer, ..Exchange::default() })
    }

    #[test]
    fn any_case_fits_keeps_its_ends_and_shows_whether_it_was_cut() {
        let mut random = ChaCha8Rng::seed_from_u64(3);
        let mut cut_cases = 0;
        for _ in 0..200 {
            let earlier = (0..random.random_range(0..4)).map(|_| made_up("earlier", &mut random)).collect();
            let case = Case { own: made_up("own", &mut random), earlier, earlier_left_out: 0 };
            let room = random.random_range(1_500..30_000);
            let (whole, shown) = (fit(&case, 1 << 30), fit(&case, room));
            assert!(shown.len() <= room, "{} in {room}", shown.len());
            assert_eq!(shown == whole, whole.len() <= room);
            assert_eq!(shown.contains("<cut"), shown != whole);
            for end in ["<request>own-request", "own-request!</", "<answer>own-answer", "own-answer!</"] {
                assert!(shown.contains(end), "{end} in {shown}");
            }
            if let Some(last) = case.own.steps.len().checked_sub(1) {
                assert!(shown.contains("<result>own-0 ") && shown.contains(&format!("<result>own-{last} ")));
            }
            cut_cases += usize::from(shown != whole);
        }
        assert!((50..190).contains(&cut_cases), "{cut_cases}");
    }
}
