"""The `kube-headroom-webhook` command: admission reviews in, verdicts out. Not a public API."""
