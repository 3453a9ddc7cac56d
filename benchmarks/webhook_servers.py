"""Compares servers on an empty Flask view, with one worker and TLS. Takes about a minute.

    python benchmarks/webhook_servers.py

Granian and gevent are measured only if they are installed.
"""

import http.client
import sys
import tempfile
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

from webhook_support import print_table, realistic_review, wrk

# isort: split
from support.cluster import wait_for
from support.faults import lingering_connections
from support.webhook_process import WebhookProcess, pair_flags, write_pair

HERE = Path(__file__).resolve().parent
# Turns the flags that WebhookProcess adds into each server's own.
GUNICORN = (
    'exec "$0" -m gunicorn --chdir {here} --certfile {cert} --keyfile {key} --keep-alive 120 --no-control-socket '
    '--bind "${{1#*=}}:${{2#*=}}" {options} webhook_empty:app'
)
GRANIAN = (
    'exec "$0" -m granian --working-dir {here} --ssl-certificate {cert} --ssl-keyfile {key} "$@" {options} '
    "--interface wsgi webhook_empty:app"
)
OTHERS = [
    ("Gunicorn, 16 threads", "gunicorn", GUNICORN, "--threads 16"),
    ("Gunicorn, gevent", "gevent", GUNICORN, "--worker-class gevent"),
    ("Granian, 1 thread", "granian", GRANIAN, "--blocking-threads 1"),
]


def answers_beside_stuck_clients(server):
    try:
        with lingering_connections(server), closing(server.connect()) as connection:
            return server.request("GET", "/readyz", connection=connection)[0] == 200
    except (OSError, http.client.HTTPException):
        return False


def main(directory):
    write_pair(directory)
    files = {"here": HERE, "cert": directory / "tls.crt", "key": directory / "tls.key"}
    commands = {"Gunicorn, event loop (ours)": [sys.executable, HERE / "webhook_empty.py", *pair_flags(directory)]}
    for name, module, script, options in OTHERS:
        if find_spec(module):
            commands[name] = ["sh", "-c", script.format(options=options, **files), sys.executable]
    rows = []
    for name, command in commands.items():
        server = WebhookProcess(directory, command=command)
        try:
            wait_for(lambda server=server: server.request("GET", "/readyz"), name)
            run = wrk(directory, server.port, realistic_review(), 5)
            server.patience = 5
            rows.append([name, f"{run.rate:,.0f}", f"{run.p99_ms:.1f}", answers_beside_stuck_clients(server)])
        finally:
            server.stop()
    heading = ["Server", "Requests/s", "p99 ms", "Answers beside 200 stuck connections"]
    print_table("An empty Flask view: one worker, TLS, 16 connections", heading, rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
