#!/bin/sh
# An unattended CI job: has an agent make the failing test pass, or fails. Run it in a git checkout.
#
# The ceiling keeps the agent away from the tests and this job, whatever the project's config says.
# The code under test could still rewrite a test when it runs, which the second check would catch.
exec mia run "Fix greet.sh so that the test in tests/greet_test.sh passes" \
    --yes --ceiling ceiling.json \
    --max-tokens 200000 --max-time 10m \
    --verify "sh tests/greet_test.sh" \
    --verify "git diff --exit-code HEAD -- tests" \
    "$@"
