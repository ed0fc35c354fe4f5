#!/bin/sh
# Ends a host's commands once the host is gone.
# $1 is the mark in their environment, and $2 the grace period in tenths of a second.
trap '' HUP INT TERM
mark=$1
grace=$2

# A line is "ID GROUP" for a live command (0 while it has no group), or "ID" for one that has ended.
while read -r id group; do
    if [ -n "$group" ]; then eval "command_$id=$group"; else unset "command_$id"; fi
done

commands=$(set | sed -n 's/^command_[0-9]*=[^0-9]*\([0-9]*\).*/\1/p')
[ -n "$commands" ] || exit 0

# Sends a signal to everything that is left, and fails if that is nothing.
signal() {
    found=1
    alive=
    for group in $commands; do
        [ "$group" -gt 1 ] && kill -s "$1" -- "-$group" && found=0 && alive="$alive $group"
    done
    commands=$alive
    for pid in $(printf '%s\n' /proc/[0-9]*/environ | xargs grep -lsF -e "$mark" | cut -d/ -f3); do
        kill -s "$1" "$pid" && found=0
    done
    return $found
}

signal TERM
signal CONT
while [ "$grace" -gt 0 ]; do
    sleep 0.1
    signal 0 || exit 0
    grace=$((grace - 1))
done
for _ in 1 2 3 4 5; do
    signal KILL || break
done
