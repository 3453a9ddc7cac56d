import pytest

from support.cluster import Cluster
from support.installation import create_namespace, define_kinds


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A fresh one for each module, with the OpenShift kinds and an audit log."""
    directory = tmp_path_factory.mktemp("cluster")
    policy = directory / "audit-policy.yaml"
    policy.write_text("apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: Metadata, verbs: [create]}]")
    with Cluster(
        directory, [f"--audit-policy-file={policy}", f"--audit-log-path={directory / 'audit.log'}"]
    ) as cluster:
        define_kinds(cluster)
        create_namespace(cluster, "shop")
        yield cluster
