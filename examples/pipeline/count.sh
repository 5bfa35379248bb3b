#!/bin/sh
# Counts the numbers on standard input by their last two digits.
sed 's/.*\(..\)$/\1/' | sort | uniq -c
