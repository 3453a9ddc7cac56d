"""The `kube-headroom` command: files in, reports and fixes out. Not a public API."""
