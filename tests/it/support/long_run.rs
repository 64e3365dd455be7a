//! A run whose model calls each carry its whole history.

use rand::{RngCore, SeedableRng};
use serde_json::{Value, json};

use super::traces::{Span, Trace, attribute};

pub struct LongRun {
    pub spans: Vec<Span>,
    /// What each tool call gave.
    pub results: Vec<String>,
    /// The size of its last history.
    pub distinct_bytes: u64,
}

impl LongRun {
    /// Each turn has two spans. The results are random hex, which zstd can only halve.
    pub fn new(number: u64, turns: usize, result_bytes: usize) -> Self {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(number);
        let message = |role: &str, part: Value| json!({"role": role, "parts": [part]}).to_string();
        let mut history = message("user", json!({"type": "text", "content": format!("Fix bug {number}.")}));
        let (mut trace, mut results) = (Trace::new(number, "v1"), Vec::new());
        for turn in 0..turns {
            let (id, arguments) = (format!("call-{turn}"), json!({"page": turn}));
            let call = message(
                "assistant",
                json!({"type": "tool_call", "id": id, "name": "read", "arguments": arguments}),
            );
            let mut noise = vec![0; result_bytes / 2];
            random.fill_bytes(&mut noise);
            let result = format!("page{turn}of{number} {}", hex::encode(noise));
            let chat = vec![
                attribute("gen_ai.operation.name", "chat"),
                attribute("gen_ai.input.messages", format!("[{history}]")),
                attribute("gen_ai.output.messages", format!("[{call}]")),
            ];
            trace = trace.step("chat small-model", chat).tool("read", &arguments.to_string(), &result);
            let answer = message("tool", json!({"type": "tool_call_response", "id": id, "response": result}));
            history.extend([",", &call, ",", &answer]);
            results.push(result);
        }
        Self { spans: trace.spans(), results, distinct_bytes: history.len() as u64 }
    }

    /// `shown` is the JSON of `show`.
    #[track_caller]
    pub fn assert_is(&self, shown: &Value) {
        let steps = shown["steps"].as_array().unwrap();
        assert_eq!(steps.len(), 2 * self.results.len());
        for (turn, result) in self.results.iter().enumerate() {
            assert_eq!(steps[2 * turn]["result"], format!("read({{\"page\":{turn}}})"));
            assert!(steps[2 * turn + 1]["result"] == *result, "the result of turn {turn}");
            let next_call = steps.get(2 * turn + 2);
            assert!(next_call.is_none_or(|call| call["arguments"] == *result), "the input after turn {turn}");
        }
        let names = shown["tree"].as_array().unwrap().iter().map(|span| &span["name"]);
        assert_eq!(names.filter(|name| *name == "chat small-model").count(), self.results.len());
    }
}
