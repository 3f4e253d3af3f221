#!/usr/bin/env python3
"""A stand-in for Grafana Pyroscope on loopback, with its default limits and replies.

stand-in.py PORT [CERTIFICATE KEY]

go tool pprof judges each body. Every request adds a line of JSON to ./requests.
Each line of ./replies, while there are any, is the status of one request.
"""
import gzip
import http.server
import json
import pathlib
import re
import ssl
import subprocess
import sys
import time
import urllib.parse

MAX_SAMPLES = 16000
MAX_UNPACKED = 4 << 20
MAX_LABELS = 30
SERIES = re.compile(r"[\w./-]+\{((?:[A-Za-z_][\w.]*=[^{},=]+,?)*)\}")


def next_scripted_reply():
    path = pathlib.Path("replies")
    lines = path.read_text().split() if path.exists() else []
    path.write_text("\n".join(lines[1:]))
    return int(lines[0]) if lines else None


def describe(body):
    pathlib.Path("body.pb.gz").write_bytes(body)
    text = subprocess.run(["go", "tool", "pprof", "-raw", "body.pb.gz"],
                          capture_output=True, text=True, check=True).stdout
    kind, samples = re.search(r"Samples:\n(.*)\n((?s:.*))Locations", text).groups()
    values = [int(value) for value in re.findall(r"^ *(\d+): ", samples, re.M)]
    when = re.search(r"Time: (\S+ [\d:]+)", text).group(1)
    return {"kind": kind.strip(), "samples": len(values), "total": sum(values),
            "time": time.mktime(time.strptime(when, "%Y-%m-%d %H:%M:%S"))}


def judge(path, query, body, seen):
    if path not in ("/ingest", "/v1/pprof"):
        return 404
    series = SERIES.fullmatch(query.get("name", ""))
    if path == "/ingest" and not (series and query.get("format") == "pprof"):
        return 400
    try:
        if len(gzip.decompress(body)) > MAX_UNPACKED:
            return 413
        seen.update(describe(body))
    except (OSError, subprocess.CalledProcessError):
        return 422
    if path == "/v1/pprof":
        return 204
    is_timely = -600 < time.time() - seen["time"] < 3600
    fits = seen["samples"] <= MAX_SAMPLES and series.group(1).count("=") <= MAX_LABELS
    return 200 if is_timely and fits else 422


class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        url = urllib.parse.urlsplit(self.path)
        seen = dict(urllib.parse.parse_qsl(url.query))
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status = next_scripted_reply() or judge(url.path, seen, body, seen)
        seen.update(status=status, tenant=self.headers["X-Scope-OrgID"],
                    authorization=self.headers["Authorization"])
        with open("requests", "a") as log:
            print(json.dumps(seen), file=log)
        self.send_response(status)
        self.end_headers()
        if status != 204:
            self.wfile.write(b"said the stand-in\n")

    def log_message(self, *_):
        pass


server = http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler)
if len(sys.argv) > 2:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*sys.argv[2:])
    server.socket = context.wrap_socket(server.socket, server_side=True)
server.serve_forever()
