# Posts one model call and $tries searches as OTLP JSON, and then doubles its number.
read word n
. ./answer.sh
text() { printf '{"key": "%s", "value": {"stringValue": "%s"}}' "$1" "$2"; }
trace=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
span() {
    printf '{"traceId": "%s", "spanId": "%016x", "name": "step", "startTimeUnixNano": "17980000%02d000000000",' "$trace" "$1" "$1"
    printf '"endTimeUnixNano": "17980000%02d500000000", "attributes": [%s]}' "$1" "$2"
}
call="$(text gen_ai.operation.name execute_tool), $(text gen_ai.tool.call.result "$result")"
usage="$(text gen_ai.usage.input_tokens "$tokens_in"), $(text gen_ai.usage.output_tokens "$tokens_out")"
spans=$(span 90 "$(text gen_ai.operation.name chat), $usage")
for try in $(seq "$tries"); do
    [ "$try" = 1 ] && tool=search || tool=${then_call:-search}
    spans="$spans, $(span "$try" "$call, $(text gen_ai.tool.name "$tool"), $(text gen_ai.tool.call.arguments "try $try")")"
done
run=${OTEL_RESOURCE_ATTRIBUTES#*harness.run.id=}
curl --silent --fail --noproxy '*' --output /dev/null --header content-type:application/json "$OTEL_EXPORTER_OTLP_ENDPOINT/v1/traces" \
    --data "{\"resourceSpans\": [{\"resource\": {\"attributes\": [$(text harness.run.id "${run%%,*}")]}, \"scopeSpans\": [{\"spans\": [$spans]}]}]}"
echo $((n * 2))
