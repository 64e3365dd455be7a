# Posts a run as OTLP JSON, and then doubles its number. Its model searches $tries times in vain, calls $tools, and
# gives $reply. answer.sh can change any of these.
read word n
tries=3 tools='get_order refund' reply='Here you are.' model=small polite=1
# What the traces show. From call number $silent_from to $silent_to, the spans named in $dropped are left out.
sends=agent prompts=shown replies=shown finish_reasons=shown dropped= silent_from=2 silent_to=3
. ./answer.sh

text() { printf '{"key": "%s", "value": {"stringValue": "%s"}}' "$1" "$2"; }
message() { printf '[{\\"role\\": \\"%s\\", \\"parts\\": [%s]}]' "$1" "$2"; }
words() { printf '{\\"type\\": \\"text\\", \\"content\\": \\"%s\\"}' "$1"; }
trace=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
# The root has the number 1, and lasts until after the others.
span() {
    [ "$1" = 1 ] && parent= end=99 || parent=0000000000000001 end=$1
    printf '{"traceId": "%s", "spanId": "%016x", "parentSpanId": "%s", "name": "step",' "$trace" "$1" "$parent"
    printf '"startTimeUnixNano": "17980000%02d000000000", "endTimeUnixNano": "17980000%02d500000000",' "$1" "$end"
    printf '"attributes": [%s], "events": [%s]}' "$2" "$3"
}
usage="$(text gen_ai.operation.name chat), $(text gen_ai.request.model "$model"), $(text gen_ai.usage.input_tokens 1000)"
usage="$usage, $(text gen_ai.usage.output_tokens 10)"
chat() {
    shown=$usage
    [ "$finish_reasons" = shown ] && shown="$shown, $(text gen_ai.response.finish_reasons "$3")"
    [ "$prompts" = shown ] && shown="$shown, $(text gen_ai.input.messages "$prompt")"
    [ "$replies" = shown ] && shown="$shown, $(text gen_ai.output.messages "$(message assistant "$2")")"
    span "$1" "$shown"
}
is_dropped() { [ $call -ge $silent_from ] && [ $call -le $silent_to ] && case $dropped in *$1*) ;; *) false ;; esac; }

score="$(text gen_ai.evaluation.name polite), {\"key\": \"gen_ai.evaluation.score.value\", \"value\": {\"doubleValue\": $polite}}"
spans=$(span 1 "$(text gen_ai.operation.name invoke_agent)" "${polite:+{\"name\": \"gen_ai.evaluation.result\", \"attributes\": [$score]\}}")
prompt=$(message user "$(words 'Please refund my order.')")
call=0
for tool in $(yes search | head -n "$tries") $tools; do
    call=$((call + 1))
    [ $tool = search ] && result='[]' || result=done
    id="\\\"id\\\": \\\"c$call\\\""
    request="{\\\"type\\\": \\\"tool_call\\\", $id, \\\"name\\\": \\\"$tool\\\", \\\"arguments\\\": {\\\"try\\\": $call}}"
    is_dropped chat || spans="$spans, $(chat $((call * 2)) "$request" tool_calls)"
    is_dropped tool || spans="$spans, $(span $((call * 2 + 1)) "$(text gen_ai.operation.name execute_tool),
        $(text gen_ai.tool.name $tool), $(text gen_ai.tool.call.id c$call),
        $(text gen_ai.tool.call.arguments "{\\\"try\\\": $call}"), $(text gen_ai.tool.call.result "$result")")"
    prompt=$(message tool "{\\\"type\\\": \\\"tool_call_response\\\", $id, \\\"response\\\": \\\"$result\\\"}")
done
spans="$spans, $(chat 90 "$(words "$reply")" stop)"
[ "$sends" = http ] && spans=$(span 1 "$(text http.route /chat)")

run=${OTEL_RESOURCE_ATTRIBUTES#*harness.run.id=}
[ "$sends" = nothing ] || curl --silent --fail --noproxy '*' --output /dev/null --header content-type:application/json \
    --data "{\"resourceSpans\": [{\"resource\": {\"attributes\": [$(text harness.run.id "${run%%,*}")]}, \"scopeSpans\": [{\"spans\": [$spans]}]}]}" \
    "$OTEL_EXPORTER_OTLP_ENDPOINT/v1/traces"
echo $((n * 2 + ${wrong:-0}))
