#!/bin/sh
greeting=$(sh greet.sh world)
[ "$greeting" = "Hello, world" ] || { echo "expected 'Hello, world', got '$greeting'"; exit 1; }
