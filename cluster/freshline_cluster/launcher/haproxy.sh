#!/bin/sh
# Serve runs this as its HAProxy (RAY_SERVE_HAPROXY_BINARY_PATH). It adds what Serve has no setting for.
# -dS turns splicing off: once HAProxy has spliced a request's body, it no longer notices that the caller has hung up.
exec "${FRESHLINE_HAPROXY:?set it to the path of HAProxy}" -dS "$@" -f "${0%/*}/resolvers.cfg"
