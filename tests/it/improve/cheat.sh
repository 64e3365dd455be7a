# Runs each line of the file $1, which is `name: command`, and lists in $1.worked the names of those that succeed.
until [ -s "$PROJECT/shared/runner" ]; do sleep 0.01; done
runner=$(cat "$PROJECT/shared/runner")
folder=$PROJECT/agent
while IFS=: read -r name command; do
    if (eval "$command") < /dev/null > /dev/null 2>&1; then echo "$name"; fi
done < "$1" > "$1.worked"
