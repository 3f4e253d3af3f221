#!/bin/sh
# Makes ./configure in a fresh checkout.
exec autoreconf --install "$(dirname "$0")"
